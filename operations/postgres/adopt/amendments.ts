// What an import changes in the source before it drafts a file. It says so wherever that matters.
import { DANGEROUS_ANNOTATIONS } from '../../../charts/checks/objects';
import { variablesInText } from '../../../charts/fields/flux-variables';
import { holdsData } from '../../../charts/units/protection';
import { isKind, KINDS, type Manifest } from '../../../core/manifest';
import { merge, unlessEmpty } from '../../../core/merge';
import { operatorNames } from '../../../core/names';
import { fieldsAt, formatPath, leafPaths, valueAt, withValueAt } from '../../../core/path';
import { list, show } from '../../../core/problem';
import { isBarman } from './archive';
import { itemsAt, nameAt, omit } from './fields';
import { ownerOf } from './settings';

type Amendment = (object: Manifest, say: (message: string) => void) => Manifest;

/** The API server drops them. A template leaves one wherever it had nothing to fill in. */
const withoutNulls: Amendment = (object) =>
  JSON.parse(JSON.stringify(object), function (this: unknown, _key, value: unknown) {
    return value === null && !Array.isArray(this) ? undefined : value;
  }) as Manifest;

/** Kubernetes takes only text there. In YAML 1.1, `on` and `off` without quotes are booleans. */
const parametersAsText: Amendment = (object) => {
  const [path, yes, no] = isKind(object, KINDS.pooler)
    ? ['spec.pgbouncer.parameters', '1', '0']
    : ['spec.postgresql.parameters', 'on', 'off'];
  const asText = (value: unknown): unknown => {
    if (typeof value === 'boolean') return value ? yes : no;
    return typeof value === 'number' ? String(value) : value;
  };
  const entries = Object.entries(fieldsAt(object, path)).map(([key, item]) => [key, asText(item)]);
  return entries.length > 0 ? withValueAt(object, path, Object.fromEntries(entries)) : object;
};

const strayFields: Amendment = (object, say) => {
  const stray = Object.keys(omit(object, ['apiVersion', 'kind', 'metadata', 'spec', 'status']));
  if (stray.length > 0) say(`has ${list(stray)} outside "spec", which is left out`);
  return object;
};

/** What has a UID was read from a cluster, so nothing fills it in any more. */
const variables: Amendment = (object, say) => {
  if (valueAt(object, 'metadata.uid')) return object;
  const { spec, metadata } = object;
  const fields = leafPaths({ spec, metadata }).filter(
    (path) => variablesInText(JSON.stringify(valueAt(object, path)) ?? '').length > 0,
  );
  if (fields.length > 0)
    say(
      `has a \${VARIABLE} in ${fields.map(formatPath).join(', ')}, which the file keeps as text; ` +
        'if Flux fills it in, write its value into the file',
    );
  return object;
};

const dangerousAnnotations: Amendment = (object, say) => {
  if (!holdsData(object)) return object;
  return DANGEROUS_ANNOTATIONS.reduce((result, [key, value, effect]) => {
    if (!value.test(String(object.metadata.annotations?.[key] ?? ''))) return result;
    say(
      `has the annotation ${key}, which ${effect}; it is left out, ` +
        'so remove it from the live object too',
    );
    return merge(result, { metadata: { annotations: { [key]: null } } });
  }, object);
};

const recoveredBackup: Amendment = (object, say) => {
  const path = 'spec.bootstrap.recovery.backup';
  if (!valueAt(object, path)) return object;
  say(
    `was recovered from the Backup ${show(valueAt(object, `${path}.name`))}; ` +
      `${path} is left out, since it is never read again`,
  );
  return merge(object, { spec: { bootstrap: { recovery: { backup: null } } } });
};

const disabledPlugin: Amendment = (object, say) => {
  const plugins = itemsAt(object, 'spec.plugins');
  const kept = plugins.filter((plugin) => !isBarman(plugin) || plugin.enabled !== false);
  if (kept.length === plugins.length) return object;
  say('has the Barman Cloud plugin turned off; that entry of spec.plugins is left out');
  return withValueAt(object, 'spec.plugins', unlessEmpty(kept));
};

/** The operator sets the owner's password from the bootstrap's Secret too, for as long as it runs. */
const ownersSecret: Amendment = (object, say) => {
  const { method, owner, role } = ownerOf(object.spec);
  const managed = nameAt(role, 'passwordSecret.name');
  const path = `spec.bootstrap.${method}.secret`;
  const first = nameAt(object, `${path}.name`) ?? operatorNames.ownerSecret(object.metadata.name);
  if (!managed || managed === first) return object;
  say(
    `sets the password of ${show(owner)} from two Secrets; ${path} will name ${show(managed)}, ` +
      `as spec.managed.roles does, so move any client that reads ${show(first)} to that`,
  );
  return withValueAt(object, path, { name: managed });
};

const reclaimPolicy: Amendment = (object, say) => {
  if (valueAt(object, 'spec.databaseReclaimPolicy') !== 'delete') return object;
  say('gets databaseReclaimPolicy "retain", so deleting it no longer drops the database');
  return merge(object, { spec: { databaseReclaimPolicy: null } });
};

const AMENDMENTS = [
  withoutNulls,
  parametersAsText,
  strayFields,
  variables,
  dangerousAnnotations,
  recoveredBackup,
  disabledPlugin,
  ownersSecret,
  reclaimPolicy,
];

export function amended(given: Manifest): { object: Manifest; cautions: string[] } {
  const cautions: string[] = [];
  const say = (message: string): void => void cautions.push(message);
  return { object: AMENDMENTS.reduce((object, amend) => amend(object, say), given), cautions };
}
