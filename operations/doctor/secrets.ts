import type { SecretRequest } from '../../constructs/generated-secret';
import { PLUGIN_SECRETS } from '../../constructs/barman-cloud-plugin';
import { condition, secretValues } from '../cluster/live-objects';
import { named } from '../cluster/select';
import { expiryOf, requiredKeys } from '../secrets/recipes';
import { secretFault } from '../secrets/secrets';
import type { Finding } from './finding';
import type { PodSpec } from './objects';
import type { Origin } from './patient';
import type { Site } from './site';

/** The Secrets and keys without which a pod does not start. */
export function secretsUsedBy(spec: PodSpec, namespace: string): SecretRequest[] {
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const references = [
    ...containers.flatMap(({ env = [] }) => env.map((item) => item.valueFrom?.secretKeyRef)),
    ...containers.flatMap(({ envFrom = [] }) => envFrom.map((item) => item.secretRef)),
    ...(spec.volumes ?? []).map(({ secret }) => secret && { ...secret, name: secret.secretName }),
  ];
  const keys = new Map<string, Set<string>>();
  for (const reference of references) {
    if (!reference || reference.optional) continue;
    const wanted = keys.get(reference.name) ?? new Set();
    if ('key' in reference && reference.key) wanted.add(reference.key);
    keys.set(reference.name, wanted);
  }
  return [...keys].map(([name, wanted]) => ({
    name,
    namespace,
    recipe: { kind: 'external', keys: [...wanted] },
  }));
}

/** As `secretFinding`, for what a pod uses: there an empty value is a value. */
export function unusableSecret(
  origin: Origin,
  use: SecretRequest,
  site: Site,
): Finding | undefined {
  const live = named(site.secrets, use.name);
  const keys = requiredKeys(use.recipe).filter((key) => live?.data?.[key] === undefined);
  return secretFinding(origin, { ...use, recipe: { kind: 'external', keys } }, site);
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
  { secrets, certificates }: Site,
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
    requiredKeys(recipe).some((key) => key.endsWith('.crt')) ||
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
  const renew = recipe.kind === 'external' ? (recipe.fix ?? 'renew it') : undefined;
  return {
    code: 'CertificateExpired',
    ...where,
    cause: 'its certificate has expired',
    evidence: [`it was valid until ${expiry.toISOString()}`, ...evidence],
    fix: renew ?? howToCreate(origin, request),
  };
}
