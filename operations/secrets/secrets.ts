import { plural } from '../../charts/problem';
import { type SecretRequest, URI_PASSWORD_KEY } from '../../constructs/generated-secret';
import { KINDS } from '../../constructs/kinds';
import type { Labels } from '../../constructs/manifest';
import { LABELS } from '../../constructs/names';
import { isConflict, type Live, ref } from '../cluster/api';
import { type SecretObject, secretValues } from '../cluster/live-objects';
import { RELOAD_LABEL } from '../cluster/upstream-names';
import type { Session } from '../session';
import { Pending, retrying, waitUntil } from '../wait';
import {
  daysLeft,
  expiryOf,
  generate,
  RENEWAL_DAYS,
  requiredKeys,
  SECRET_TYPES,
  uriPassword,
} from './recipes';

/** Reads Pulumi secret config. Outside Pulumi there is none. */
export type ConfigReader = (key: string) => string | undefined;

interface SecretState {
  readonly secret: string;
  readonly state: 'present' | 'created' | 'renewed' | 'updated' | 'missing';
  readonly expires?: string;
  /** Why it is missing, or what its owner should know. */
  readonly note?: string;
}

/** `null` removes a key. */
type Values = Readonly<Record<string, string | null>>;

interface Finding extends Pick<SecretState, 'state' | 'note'> {
  readonly live?: Live<SecretObject>;
  /** Works out what to write. Absent when there is nothing to do, or nothing that we can do. */
  readonly values?: () => Values | Promise<Values>;
}

const WARNING_DAYS = 14;
const missing = (note: string): Finding => ({ state: 'missing', note });

function read(
  { api }: Session,
  at: { name: string; namespace: string },
): Promise<Live<SecretObject> | undefined> {
  return api.get<SecretObject>(ref(KINDS.secret, at.name, at.namespace));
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

function findAbsent({ recipe }: SecretRequest, now: Date, config?: ConfigReader): Finding {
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
  return { state: 'created', values: () => generate(recipe, now, { password }) };
}

function findPresent(
  request: SecretRequest,
  live: Live<SecretObject>,
  now: Date,
  config?: ConfigReader,
): Finding {
  const { recipe } = request;
  const current = secretValues(live);
  const note = secretFault(request, current);
  if (note) return missing(note);

  const encoded = uriPassword(current.password);
  if (recipe.kind === 'password' && current[URI_PASSWORD_KEY] !== encoded[URI_PASSWORD_KEY]) {
    return { state: 'updated', live, values: () => encoded };
  }
  const key = recipe.kind === 'password' ? recipe.configKey : undefined;
  const configured = key && config?.(key);
  if (configured && configured !== current.password) {
    const note = `its password differs from the config "${key}", and is kept; edit the Secret to change it`;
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

async function find(
  session: Session,
  request: SecretRequest,
  config?: ConfigReader,
): Promise<Finding> {
  const { recipe } = request;
  const live = await read(session, request);
  if (recipe.kind === 'copy' && (!live || live.metadata.labels?.[LABELS.generated] === 'copy')) {
    const original = await read(session, recipe.from);
    const source = original ? secretValues(original) : {};
    const note = original ? secretFault(request, source) : 'that does not exist; create it';
    if (note && !live)
      return missing(`it is a copy of ${recipe.from.namespace}/${recipe.from.name}, and ${note}`);
    const current = live ? secretValues(live) : {};
    const keys = [...recipe.keys, ...(recipe.optionalKeys ?? [])];
    const changed = keys.filter((key) => current[key] !== source[key]);
    if (!note && changed.length > 0) {
      const values = Object.fromEntries(changed.map((key) => [key, source[key] ?? null]));
      return { state: live ? 'updated' : 'created', live, values: () => values };
    }
  }
  const now = session.clock.now();
  return live ? findPresent(request, live, now, config) : findAbsent(request, now, config);
}

function write(
  { api }: Session,
  request: SecretRequest,
  values: Values,
  live?: Live,
): Promise<Live<SecretObject>> {
  const encoded = Object.entries(values).map(([key, value]) => [
    key,
    value === null ? null : Buffer.from(value).toString('base64'),
  ]);
  const data = Object.fromEntries(encoded) as Values;
  if (live)
    return api.patch(live, { metadata: { resourceVersion: live.metadata.resourceVersion }, data });
  const { name, namespace, recipe } = request;
  const labels = { ...request.labels, [LABELS.generated]: recipe.kind, [RELOAD_LABEL]: 'true' };
  const type = SECRET_TYPES[recipe.kind];
  return api.create({ ...KINDS.secret, metadata: { name, namespace, labels }, type, data });
}

async function ensure(
  session: Session,
  request: SecretRequest,
  config?: ConfigReader,
): Promise<SecretState> {
  const secret = `${request.namespace}/${request.name}`;
  const { state, note, live, values } = await find(session, request, config);
  if (values && !live && !(await session.api.get(ref(KINDS.namespace, request.namespace)))) {
    return { secret, state: 'missing', note: 'its namespace does not exist yet; apply that first' };
  }
  try {
    const result = values ? await write(session, request, await values(), live) : live;
    return {
      secret,
      state,
      note,
      expires: result && expiryOf(secretValues(result))?.toISOString(),
    };
  } catch (error) {
    // Someone else was first, and their password stands.
    if (isConflict(error)) return ensure(session, request, config);
    throw error;
  }
}

/** Creates what is missing and renews what is ours. It never changes an existing password. */
export async function ensureSecrets(
  session: Session,
  requests: readonly SecretRequest[],
  config?: ConfigReader,
): Promise<SecretState[]> {
  const states: SecretState[] = [];
  for (const request of requests)
    states.push(await retrying(session, () => ensure(session, request, config)));
  return states;
}

/** Whether one is missing or needs writing. Only reads. */
export async function secretsAreDue(
  session: Session,
  requests: readonly SecretRequest[],
  config?: ConfigReader,
): Promise<boolean> {
  const findings = await retrying(session, () =>
    Promise.all(requests.map((item) => find(session, item, config))),
  );
  for (const [index, { state, note }] of findings.entries()) {
    if (state === 'present' && note) session.progress(`Secret ${requests[index]?.name}: ${note}`);
  }
  return findings.some(({ state }) => state !== 'present');
}

/** As `ensureSecrets`, then waits for those that something else provides. */
export function provideSecrets(
  session: Session,
  requests: readonly SecretRequest[],
  config?: ConfigReader,
): Promise<void> {
  return waitUntil(session, { seconds: 180, interval: 2 }, async () => {
    const states = await ensureSecrets(session, requests, config);
    for (const { secret, state } of states) {
      if (state !== 'present' && state !== 'missing') session.progress(`${state} Secret ${secret}`);
    }
    const absent = states.filter(({ state }) => state === 'missing');
    if (absent.length === 0) return undefined;
    const status = absent.map(({ secret, note }) => `Secret ${secret} (${note})`).join(', ');
    return new Pending(`waiting for ${status}`, 'MissingSecret');
  });
}
