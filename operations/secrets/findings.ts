// Compares a live Secret with its request, and says what is to be written. It only reads.
import { randomBytes } from 'node:crypto';
import { type SecretRequest, URI_PASSWORD_KEY } from '../../constructs/base/generated-secret';
import { KINDS, type Labels } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { plural } from '../../core/problem';
import { RELOAD_LABEL } from '../../upstream/cnpg/names';
import type { Secret } from '../../upstream/kubernetes/objects';
import { type Live, ref } from '../kubernetes/api';
import { secretValues } from '../kubernetes/live-objects';
import type { Session } from '../session/session';
import { annotationOf, digest, SECRET_ANNOTATIONS } from './annotations';
import { configChange } from './configured';
import {
  copyChanges,
  type CopyRecipe,
  originalsOf,
  type Values,
  valuesOfOriginals,
} from './copies';
import { daysLeft, expiryOf, generate, RENEWAL_DAYS, requiredKeys, uriPassword } from './recipes';
import { serverOf } from './readers';

/** Reads Pulumi secret config. Outside Pulumi there is none. */
export type ConfigReader = (key: string) => string | undefined;

export interface SecretState {
  readonly secret: string;
  readonly state: 'present' | 'created' | 'recovered' | 'renewed' | 'updated' | 'missing';
  readonly expires?: string;
  /** Why it is missing, or what its owner should know. */
  readonly note?: string;
}

export interface Finding extends Pick<SecretState, 'state' | 'note'> {
  readonly live?: Live<Secret>;
  /** Works out what to write. Absent when there is nothing to do, or nothing that we can do. */
  readonly values?: () => Values | Promise<Values>;
  readonly annotations?: Labels;
}

const WARNING_DAYS = 14;
const missing = (note: string): Finding => ({ state: 'missing', note });

export function readSecret(
  { api }: Session,
  at: { name: string; namespace: string },
): Promise<Live<Secret> | undefined> {
  return api.get<Secret>(ref(KINDS.secret, at.name, at.namespace));
}

/** What makes an existing Secret unusable, and the fix. It quotes no value. */
export function secretFault({ recipe }: SecretRequest, values: Labels): string | undefined {
  const lacking = requiredKeys(recipe).filter((key) => !values[key]);
  const fix = ('fix' in recipe && recipe.fix) || 'add that';
  if (lacking.length > 0) return `it lacks ${lacking.join(' and ')}; ${fix}`;
  const wanted = 'username' in recipe ? recipe.username : undefined;
  if (wanted === undefined || values.username === wanted) return undefined;
  return `its username is not "${wanted}", so CloudNativePG would ignore it; correct that`;
}

function findAbsent(request: SecretRequest, now: Date, config?: ConfigReader): Finding {
  const { recipe, recoveryKey } = request;
  // Only `keepSecrets` may create it, after reading the store.
  if (recoveryKey) return missing('the store may hold it, and has not been read');
  if (recipe.kind === 'copy' || recipe.kind === 'external') {
    const fix = 'fix' in recipe ? recipe.fix : undefined;
    return missing(fix ?? `create it with the keys ${recipe.keys.join(', ')}`);
  }
  const key = recipe.kind === 'password' ? recipe.configKey : undefined;
  const password = key === undefined ? undefined : config?.(key);
  if (key !== undefined && !password) {
    return missing(
      `its password comes from Pulumi; run "pulumi config set --secret ${key}", then "pulumi up"`,
    );
  }
  const annotations = password
    ? { [SECRET_ANNOTATIONS.config]: digest(request, password) }
    : undefined;
  return { state: 'created', annotations, values: () => generate(recipe, now, { password }) };
}

function findPresent(
  request: SecretRequest,
  live: Live<Secret>,
  now: Date,
  config?: ConfigReader,
): Finding {
  const { recipe } = request;
  const current = secretValues(live);
  const note = secretFault(request, current);
  if (note) return missing(note);

  const key = recipe.kind === 'password' ? recipe.configKey : undefined;
  const configured = key && config?.(key);
  // If the cluster is lost, only the config has the password that etcd's snapshots need.
  if (key && config && !configured && request.labels?.[LABELS.etcd])
    return missing(`run "pulumi config set --secret ${key}" with the password that it holds`);
  const change = configured ? configChange(request, live, key, configured) : undefined;
  const password = change?.password ?? current.password;
  const values: Labels = {
    ...(change?.password && { password: change.password }),
    ...uriPassword(password),
  };
  const isBehind = current[URI_PASSWORD_KEY] !== values[URI_PASSWORD_KEY];
  if (recipe.kind === 'password' && (change || isBehind)) {
    return { state: 'updated', live, values: () => values, annotations: change?.annotations };
  }
  if (configured && configured !== current.password) {
    const note = `its password was edited, and differs from the config "${key}"; it stays until that changes`;
    return { state: 'present', live, note };
  }
  const expiry = expiryOf(current);
  const days = expiry ? daysLeft(expiry, now) : Infinity;
  const ours = live.metadata.labels?.[LABELS.generated] !== undefined;
  if (ours && (recipe.kind === 'ca' || recipe.kind === 'self-signed') && days < RENEWAL_DAYS) {
    return { state: 'renewed', live, values: () => generate(recipe, now, { current }) };
  }
  if (days < WARNING_DAYS) {
    const left = days < 0 ? 'expired' : `${plural(days, 'day')} left`;
    return { state: 'present', live, note: `its certificate has ${left}; renew it` };
  }
  const unwatched =
    'username' in recipe && recipe.username && !live.metadata.labels?.[RELOAD_LABEL];
  const advice = `label it ${RELOAD_LABEL}=true, or a new password will not be applied`;
  return { state: 'present', live, note: unwatched ? advice : undefined };
}

/** A copy may outlive its original, unless it holds write keys where read-only keys are wanted. */
async function holdsWritingKeys(
  session: Session,
  { from, keys }: CopyRecipe,
  live: Secret,
): Promise<boolean> {
  const { namespace, insteadOf: name } = from;
  const writing = name === undefined ? undefined : await readSecret(session, { namespace, name });
  return writing !== undefined && keys.every((key) => live.data?.[key] === writing.data?.[key]);
}

/** The values of a copy's originals, or why one of them is of no use. */
async function readOriginals(
  session: Session,
  request: SecretRequest,
): Promise<{ source: Labels; note?: string }> {
  const found: Labels[] = [];
  for (const original of originalsOf(request)) {
    const live = await readSecret(session, original);
    const values = live ? secretValues(live) : {};
    const fault = live ? secretFault(original, values) : 'that does not exist; create it';
    if (fault)
      return {
        source: {},
        note: `it is a copy of ${original.namespace}/${original.name}, and ${fault}`,
      };
    found.push(values);
  }
  return { source: valuesOfOriginals(found) };
}

/** Whether pods that read it as they started must start again. They see a mounted `ca.crt` change. */
function needsRestart(
  { identities, connection }: CopyRecipe,
  values: Values,
  live?: Secret,
): boolean {
  const changed = Object.keys(values).some((key) => key !== 'ca.crt');
  return Boolean(identities ?? (connection?.restart && live && changed));
}

/** Nothing if the copy needs no writing. */
async function findCopy(
  session: Session,
  request: SecretRequest,
  recipe: CopyRecipe,
  live?: Live<Secret>,
): Promise<Finding | undefined> {
  const { labels = {} } = live?.metadata ?? {};
  const isOthers = labels[LABELS.connection] !== request.labels?.[LABELS.connection];
  if (live && (labels[LABELS.generated] !== 'copy' || isOthers)) {
    const note =
      'something else, or another environment, made a Secret of that name; delete it, or give the connection another "secret"';
    return recipe.connection && missing(note);
  }
  const { source, note } = await readOriginals(session, request);
  if (note && (!live || (await holdsWritingKeys(session, recipe, live)))) return missing(note);
  const values = copyChanges(recipe, source, live ? secretValues(live) : {});
  if (note || Object.keys(values).length === 0)
    return live && annotationOf(live, 'unloaded') ? { state: 'updated', live } : undefined;
  if (live && recipe.from.identity && !(await serverOf(session, recipe.from))) {
    const note =
      "it keeps the store's own keys until the store's unit is applied; then run this again";
    return { state: 'present', live, note };
  }
  const annotations = needsRestart(recipe, values, live)
    ? { [SECRET_ANNOTATIONS.unloaded]: randomBytes(8).toString('hex') }
    : undefined;
  return { state: live ? 'updated' : 'created', live, annotations, values: () => values };
}

export async function find(
  session: Session,
  request: SecretRequest,
  config?: ConfigReader,
): Promise<Finding> {
  const { recipe } = request;
  const live = await readSecret(session, request);
  const ofCopy = recipe.kind === 'copy' && (await findCopy(session, request, recipe, live));
  if (ofCopy) return ofCopy;
  const now = session.clock.now();
  return live ? findPresent(request, live, now, config) : findAbsent(request, now, config);
}
