import {
  isConnection,
  type SecretRequest,
  URI_PASSWORD_KEY,
} from '../../constructs/base/generated-secret';
import { PLUGIN_SECRETS } from '../../constructs/operators/barman-cloud-plugin';
import { LABELS } from '../../core/names';
import { condition } from '../../upstream/kubernetes/conditions';
import type { Secret } from '../../upstream/kubernetes/objects';
import { secretValues } from '../kubernetes/live-objects';
import { named } from '../kubernetes/select';
import { copyChanges, originalsOf, valuesOfOriginals } from '../secrets/copies';
import { differsFromStore } from '../secrets/kept';
import { expiryOf, requiredKeys, uriPassword } from '../secrets/recipes';
import { secretFault } from '../secrets/findings';
import { NOT_OUR_NAMESPACE } from '../secrets/secrets';
import type { Finding } from './finding';
import type { NamespaceObjects, ObjectsByNamespace } from './namespace-objects';
import type { Origin } from './workload';

/** As `secretFinding`, for what a pod uses: there an empty value is a value. */
export function unusableSecret(
  origin: Origin,
  use: SecretRequest,
  inNamespace: NamespaceObjects,
): Finding | undefined {
  const live = named(inNamespace.secrets, use.name);
  const keys = requiredKeys(use.recipe).filter((key) => live?.data?.[key] === undefined);
  return secretFinding(origin, { ...use, recipe: { kind: 'external', keys } }, inNamespace);
}

function howToCreate({ environment }: Origin, { recipe }: SecretRequest): string {
  if (recipe.kind === 'external') {
    const keys = recipe.keys.length > 0 ? ` with the keys ${recipe.keys.join(', ')}` : '';
    return recipe.fix ?? `create it${keys}`;
  }
  if (recipe.kind === 'password' && recipe.configKey) {
    return `run "pulumi config set --secret ${recipe.configKey}", then "pulumi up"`;
  }
  return `run "keelson secrets ${environment}"`;
}

/** With `now`, an expired certificate is a fault too. No value is ever quoted. */
export function secretFinding(
  origin: Origin,
  request: SecretRequest,
  { secrets, certificates }: NamespaceObjects,
  now?: Date,
): Finding | undefined {
  if (!secrets) return undefined;
  const { name, namespace, recipe } = request;
  const where = { path: origin.path, object: `Secret ${namespace}/${name}` };
  const certificate = certificates?.find(({ spec }) => spec.secretName === name);
  const issuing = certificate && condition(certificate, 'Ready')?.message;
  const evidence = certificate
    ? [`Certificate ${certificate.metadata.name}: ${issuing ?? 'cert-manager has not seen it'}`]
    : [];
  const isCertificate =
    (!isConnection(request) && requiredKeys(recipe).some((key) => key.endsWith('.crt'))) ||
    Object.values<string>(PLUGIN_SECRETS).includes(name);
  const code = isCertificate ? 'MissingCertificate' : 'MissingSecret';
  const live = named(secrets, name);
  if (!live) {
    const absent = `namespace ${namespace} has no Secret of that name`;
    const fix = howToCreate(origin, request);
    return { code, ...where, cause: 'it does not exist', evidence: [absent, ...evidence], fix };
  }
  const values = secretValues(live);
  const [cause, ...fix] = secretFault(request, values)?.split('; ') ?? [];
  if (cause) {
    const keys = `its keys are ${Object.keys(values).join(', ') || 'none'}`;
    return { code, ...where, cause, evidence: [keys, ...evidence], fix: fix.join('; ') };
  }
  const expiry = now && expiryOf(values);
  if (!expiry || expiry > now) return undefined;
  return {
    code: 'CertificateExpired',
    ...where,
    cause: 'its certificate has expired',
    evidence: [`it was valid until ${expiry.toISOString()}`, ...evidence],
    fix: recipe.kind === 'external' ? (recipe.fix ?? 'renew it') : howToCreate(origin, request),
  };
}

/** Keelson creates every other Secret's namespace, but not a connection's. */
export function withoutNamespace({ path }: Origin, { name, namespace }: SecretRequest): Finding {
  const [cause = '', fix = ''] = NOT_OUR_NAMESPACE.split('; ');
  return {
    code: 'MissingSecret',
    path,
    object: `Secret ${namespace}/${name}`,
    cause,
    evidence: [],
    fix,
  };
}

function staleness(
  request: SecretRequest,
  live: Secret,
  byNamespace: ObjectsByNamespace,
): string | undefined {
  const { recipe } = request;
  const values = secretValues(live);
  if (secretFault(request, values)) return undefined;
  const encoded = values[URI_PASSWORD_KEY];
  if (
    recipe.kind === 'password' &&
    encoded &&
    encoded !== uriPassword(values.password)[URI_PASSWORD_KEY]
  )
    return `its ${URI_PASSWORD_KEY} holds another password than its password key`;
  if (differsFromStore(request, live)) return 'the store does not hold its present value';
  if (recipe.kind !== 'copy' || live.metadata.labels?.[LABELS.generated] !== 'copy')
    return undefined;
  const { namespace, name } = recipe.from;
  const originals = originalsOf(request).map((it) =>
    named(byNamespace.at(namespace).secrets, it.name),
  );
  if (!originals.every((original) => original !== undefined)) return undefined;
  const behind = Object.keys(
    copyChanges(recipe, valuesOfOriginals(originals.map(secretValues)), values),
  );
  return behind.length > 0
    ? `it is made from ${namespace}/${name}, and is behind in ${behind.join(', ')}`
    : undefined;
}

/** A usable Secret that differs from its source. The next run updates it, so it stops no run. */
export function staleSecret(
  origin: Origin,
  request: SecretRequest,
  byNamespace: ObjectsByNamespace,
): Finding | undefined {
  const { name, namespace } = request;
  const live = named(byNamespace.at(namespace).secrets, name);
  const evidence = live && staleness(request, live, byNamespace);
  if (!evidence) return undefined;
  return {
    code: 'StaleSecret',
    path: origin.path,
    object: `Secret ${namespace}/${name}`,
    cause: 'a change has not reached every place that holds it',
    evidence: [evidence],
    fix: `run "keelson secrets ${origin.environment}"`,
    mayPass: true,
  };
}
