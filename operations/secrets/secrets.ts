import { randomBytes } from 'node:crypto';
import {
  isConnection,
  type SecretRequest,
  URI_PASSWORD_KEY,
} from '../../constructs/base/generated-secret';
import { KINDS, type Labels } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { RELOAD_LABEL } from '../../upstream/cnpg/names';
import type { Secret } from '../../upstream/kubernetes/objects';
import { isConflict, type Live, ref } from '../kubernetes/api';
import { secretData, secretValues } from '../kubernetes/live-objects';
import { Pending, retrying, waitUntil } from '../runtime/wait';
import type { Session } from '../session/session';
import { annotationOf, SECRET_ANNOTATIONS } from './annotations';
import type { Values } from './copies';
import { type ConfigReader, find, type SecretState } from './findings';
import { expiryOf, SECRET_TYPES } from './recipes';
import { restartReaders } from './readers';

export const NO_NAMESPACE = 'its namespace does not exist yet; apply that first';
export const NOT_OUR_NAMESPACE =
  'its namespace does not exist; create it, or list it under "namespaces" for Keelson to create';

export function writeSecret(
  { api }: Session,
  request: SecretRequest,
  values: Values,
  live?: Live<Secret>,
  added?: Labels,
): Promise<Live<Secret>> {
  const data = secretData(values);
  if (live) {
    const current = secretValues(live);
    const isNew = (key: string): boolean =>
      key in values && key in current && values[key] !== current[key];
    const changed = ['password', URI_PASSWORD_KEY].some(isNew);
    const annotations = changed
      ? { ...added, [SECRET_ANNOTATIONS.password]: randomBytes(8).toString('hex') }
      : added;
    const { resourceVersion } = live.metadata;
    return api.patch(live, { metadata: { resourceVersion, annotations }, data });
  }
  const { name, namespace, recipe } = request;
  const labels = { ...request.labels, [LABELS.generated]: recipe.kind, [RELOAD_LABEL]: 'true' };
  const type = SECRET_TYPES[recipe.kind];
  const metadata = { name, namespace, labels, annotations: added };
  return api.create({ ...KINDS.secret, metadata, type, data });
}

async function ensure(
  session: Session,
  request: SecretRequest,
  config?: ConfigReader,
): Promise<SecretState> {
  const secret = `${request.namespace}/${request.name}`;
  const { state, note, live, values, annotations } = await find(session, request, config);
  if (values && !live && !(await session.api.get(ref(KINDS.namespace, request.namespace)))) {
    return {
      secret,
      state: 'missing',
      note: isConnection(request) ? NOT_OUR_NAMESPACE : NO_NAMESPACE,
    };
  }
  try {
    const result = values
      ? await writeSecret(session, request, await values(), live, annotations)
      : live;
    const unloaded = result && annotationOf(result, 'unloaded');
    if (unloaded) await restartReaders(session, request, result, unloaded);
    const expires = result && expiryOf(secretValues(result))?.toISOString();
    return { secret, state, note, expires };
  } catch (error) {
    // Another process wrote it first, and its password stays.
    if (isConflict(error)) return ensure(session, request, config);
    throw error;
  }
}

/** Creates what is missing and renews what is ours. Only its config changes a password. */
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
