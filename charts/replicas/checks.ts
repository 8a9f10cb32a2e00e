// Checks of a replica's settings.
import { list, type Problem, show, suggest } from '../../core/problem';
import { quantity } from '../../core/quantity';
import { refuseIf, warnIf } from '../checks/problems';
import { type DeclaredReplica, runsOnPgro, serviceAnnotationsOf } from '../plans/declared-replica';
import type { Rendering } from '../plans/rendering';
import { postgresMajor } from '../schema/database';
import type { Environment } from '../schema/environment';
import { INTENTS } from '../schema/intents';
import { defaultStorageClass } from '../stores/storage';
import { checkParameters } from './check-parameters';
import { sourceOf } from './source';

type Check = (replica: DeclaredReplica, environment: Environment) => Problem[];

/** The first major version with `pg_read_all_data`. */
export const OLDEST_POSTGRES = 14;
export const SYSTEM_SCHEMA = /^(public$|information_schema$|pg_)/;
const TAILNET_NAME = 'tailscale.com/hostname';

const schemas: Check = (replica) => {
  const { persistentSchemas: kept, discardSchemas, ephemeral, readOnly, path } = replica;
  if (kept.length === 0) return [];
  const at = `${path}.persistentSchemas`;
  const system = kept.filter((schema) => SYSTEM_SCHEMA.test(schema));
  const both = kept.filter((schema) => discardSchemas.includes(schema));
  return [
    ...refuseIf(
      ephemeral,
      at,
      `${list(kept)} cannot outlive a copy that is removed once verified; ` +
        'set ephemeral: false, or persistentSchemas: []',
    ),
    ...refuseIf(
      !readOnly && !runsOnPgro(replica),
      at,
      `only ${list(kept)} would outlive a refresh, but readOnly: false lets the user write ` +
        'anywhere; set readOnly: true, which leaves these schemas writable',
    ),
    ...refuseIf(
      system.length,
      at,
      `${list(system)} comes with every backup, and would be replaced by the old copy's; ` +
        'use a schema of its own, such as "dbt"',
    ),
    ...refuseIf(
      both.length,
      `${path}.discardSchemas`,
      `${list(both)} is still persistent; remove it from one of the two lists`,
    ),
  ];
};

const storage: Check = ({ storage: least, storageMaximum: most, path }) =>
  refuseIf(
    (quantity(least) ?? 0) > (quantity(most) ?? NaN),
    `${path}.storage`,
    `${show(least)} is above the storageMaximum of ${most}; lower the one or raise the other`,
  );

const source: Check = (replica, environment) => {
  if (runsOnPgro(replica)) return [];
  const at = `${replica.path}.source`;
  const found = sourceOf(environment, replica);
  if (!found) {
    const fix = 'give it a "backup", or read another';
    return [{ path: `${at}.database`, message: `has no backups to restore; ${fix}` }];
  }
  return refuseIf(
    postgresMajor(found) < OLDEST_POSTGRES,
    at,
    `PostgreSQL ${found.postgres} has no role that only reads; ` +
      `use ${OLDEST_POSTGRES} or later, or a database with "copyOf"`,
  );
};

/** Whoever may create pods in a namespace can read all that is there. */
const neighbours: Check = (replica, { sync, databases, etcd, stores }) => {
  if (sync.schedule === undefined || runsOnPgro(replica) || replica.drillOf) return [];
  const near = [databases, etcd, stores]
    .flatMap((section) => Object.entries<object>(section))
    .filter(([, settings]) => 'namespace' in settings && settings.namespace === replica.namespace)
    .map(([name]) => name);
  return refuseIf(
    near.length > 0 && sync.namespace !== replica.namespace,
    `${replica.path}.namespace`,
    `${show(replica.namespace)} also holds ${list(near)}, whose keys and data the CronJob in ` +
      `${show(sync.namespace)} could reach; give the replica a namespace of its own, or set ` +
      `sync.namespace to ${show(replica.namespace)}`,
  );
};

const scheduled: Check = ({ drillOf, path }, { commandImage, name }) =>
  warnIf(
    drillOf && commandImage === undefined,
    path,
    `runs only with "pulumi up" or "keelson drill ${name} ${drillOf}"; for a CronJob that runs ` +
      'it, set "commandImage"',
  );

/** A static volume is retained when its claim goes, and no other claim can have it. */
const volumes: Check = (replica, environment) => {
  const storageClass = replica.storageClass ?? defaultStorageClass(environment) ?? '';
  if (!Object.hasOwn(environment.staticVolumes, storageClass)) return [];
  const dumps = replica.persistentSchemas.length > 0 && !runsOnPgro(replica);
  const message =
    `each ${dumps ? 'copy and each dump of the persistent schemas' : 'copy'} would use up one of ` +
    `the static volumes of ${show(storageClass)}, which restores need; name a class that has a ` +
    'provisioner';
  return [{ path: `${replica.path}.storageClass`, message, warning: !dumps }];
};

function tailnetNames(replicas: readonly DeclaredReplica[]): Problem[] {
  const owners = new Map<string, string>();
  return replicas.flatMap((replica) => {
    const host = serviceAnnotationsOf(replica)[TAILNET_NAME];
    if (host === undefined || replica.ephemeral) return [];
    const path = `${replica.path}.serviceAnnotations`;
    const owner = owners.get(host.toLowerCase());
    owners.set(host.toLowerCase(), owner ?? replica.key);
    return [
      ...refuseIf(
        !/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/i.test(host),
        path,
        `${show(host)} is not a host name; use up to 63 letters, digits and dashes, {name} included`,
      ),
      ...refuseIf(owner, path, `${show(host)} is also the host name of ${owner}; put {name} in it`),
    ];
  });
}

function extendedIntents({ intents }: Environment): Problem[] {
  const known = Object.keys(INTENTS);
  return Object.entries(intents).flatMap(([name, { extends: base }]) => {
    if (base === undefined || known.includes(base)) return [];
    const message = `${show(base)} is not a built-in intent; ${suggest(base, known)}`;
    return [{ path: `intents.${name}.extends`, message }];
  });
}

export function checkReplicas({ environment, replicas }: Rendering): Problem[] {
  return [
    ...extendedIntents(environment),
    ...replicas.flatMap((replica) =>
      [schemas, storage, source, neighbours, scheduled, volumes, checkParameters].flatMap((check) =>
        check(replica, environment),
      ),
    ),
    ...tailnetNames(replicas),
  ];
}
