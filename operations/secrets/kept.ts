// A "kept" Secret is a generated one with a copy in its owner's store, encrypted to the recovery
// key, so that it survives the loss of the cluster.
import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { Labels } from '../../core/manifest';
import { shortHash } from '../../core/names';
import { list } from '../../core/problem';
import type { Secret } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { secretValues } from '../kubernetes/live-objects';
import { retrying } from '../runtime/wait';
import { Failure } from '../session/failure';
import { isEtcd, type Plan } from '../session/plan';
import type { Session } from '../session/session';
import { annotationOf, digest, SECRET_ANNOTATIONS } from './annotations';
import { decrypt, encrypt, PRIVATE_KEY_VARIABLE, privateKeys } from './encryption';
import { requiredKeys, uriPassword } from './recipes';
import { readSecret, secretFault, type SecretState } from './findings';
import { ensureSecrets, provideSecrets, secretsAreDue, writeSecret } from './secrets';
import { placeOf } from './store-location';

interface Kept {
  readonly request: SecretRequest;
  readonly file: string;
  readonly live?: Live<Secret>;
}

export interface KeepOptions {
  /** Also checks that the store still has each file. */
  readonly verify?: boolean;
  /** Consent to generate those that the cluster lacks, although the store has them. */
  readonly replaceLost?: boolean;
}

export const isKept = ({ recoveryKey }: SecretRequest): boolean => recoveryKey !== undefined;

export const withoutKept = (requests: readonly SecretRequest[]): SecretRequest[] =>
  requests.filter((request) => !isKept(request));

/** Once the store has been read, a missing Secret may be generated like any other. */
const asOrdinary = ({ request: { recoveryKey, ...request } }: Kept): SecretRequest => request;

function readKept(session: Session, { secrets }: Plan): Promise<Kept[]> {
  const one = async (request: SecretRequest): Promise<Kept> => ({
    request,
    // An adopted archive may share its folder with those of other namespaces.
    file: `${request.namespace}.${request.name}.age`,
    live: await readSecret(session, request),
  });
  return retrying(session, () => Promise.all(secrets.filter(isKept).map(one)));
}

function keptValues({ recipe }: SecretRequest, live: Secret): Labels {
  const values = secretValues(live);
  return Object.fromEntries(requiredKeys(recipe).map((key) => [key, values[key] ?? '']));
}

/** Without the private key, only this tells whether the store is up to date. */
function keptDigest(request: SecretRequest, live: Secret): string {
  return digest(request, JSON.stringify([request.recoveryKey, keptValues(request, live)]));
}

export function differsFromStore(request: SecretRequest, live: Secret): boolean {
  return isKept(request) && annotationOf(live, 'kept')?.split(' ')[0] !== keptDigest(request, live);
}

function wantedAnnotation(plan: Plan, request: SecretRequest, live: Secret): string {
  return `${keptDigest(request, live)} ${shortHash(placeOf(plan))}`;
}

function needsPrivateKey(plan: Plan, unread: readonly Kept[]): Failure {
  const names = list(unread.map(({ request }) => request.name));
  const fault =
    privateKeys().length > 0
      ? `the key in ${PRIVATE_KEY_VARIABLE} does not open them`
      : 'no private key was given';
  const loss = isEtcd(plan)
    ? 'To make a new root password, with which no earlier snapshot can be restored'
    : 'To make new ones, which every client outside the cluster must then be given';
  return new Failure(
    'MissingSecret',
    `namespace ${plan.namespace} lacks ${names}. They are kept in ${placeOf(plan)}, but ${fault}. ` +
      `To recover them, set ${PRIVATE_KEY_VARIABLE} to the private key of "recoveryKey", and run this again. ` +
      `${loss}, run "keelson secrets ${plan.environment} --replace-lost ${plan.name}".`,
  );
}

/** Decrypts all before it writes any, so that a failure changes nothing. Returns their names. */
async function recoverFromStore(
  session: Session,
  plan: Plan,
  lost: readonly Kept[],
  stored: Labels,
): Promise<string[]> {
  const opened = new Map<Kept, Labels>();
  for (const kept of lost) {
    const values = await decrypt(kept.request, stored[kept.file] ?? '', privateKeys());
    if (values) opened.set(kept, values);
  }
  const unread = lost.filter((kept) => !opened.has(kept));
  if (unread.length > 0) throw needsPrivateKey(plan, unread);
  for (const [{ request }, values] of opened) {
    const whole = { ...values, ...(values.password && uriPassword(values.password)) };
    await retrying(session, async () => {
      if (await readSecret(session, request)) return;
      await writeSecret(session, request, whole, undefined, {
        [SECRET_ANNOTATIONS.kept]: 'recovered',
      });
    });
  }
  return lost.map(({ request }) => `${request.namespace}/${request.name}`);
}

async function save(session: Session, plan: Plan, stored: Labels, verify?: boolean): Promise<void> {
  const files: Record<string, string> = {};
  const saved = new Map<Live, string>();
  for (const { request, file, live } of await readKept(session, plan)) {
    if (!live || secretFault(request, secretValues(live))) continue;
    const annotation = annotationOf(live, 'kept');
    const wanted = wantedAnnotation(plan, request, live);
    const old = stored[file];
    if (annotation === wanted && (old !== undefined || !verify)) continue;
    // That file is from another Secret of this name, and may be all that is left of it.
    if (annotation === undefined && old !== undefined)
      files[file.replace(/age$/, `replaced-${shortHash(old)}.age`)] = old;
    files[file] = await encrypt(request, keptValues(request, live));
    saved.set(live, wanted);
  }
  if (saved.size === 0) return;
  await session.storeFiles(plan, [], files);
  for (const [live, annotation] of saved) {
    const annotations = { [SECRET_ANNOTATIONS.kept]: annotation };
    await retrying(session, () => session.api.patch(live, { metadata: { annotations } }));
    session.progress(`kept Secret ${plan.namespace}/${live.metadata.name} in the store`);
  }
}

/** Recovers what the cluster lacks, generates what the store lacks too, and stores any change. */
export async function keepSecrets(
  session: Session,
  plan: Plan,
  { verify, replaceLost }: KeepOptions = {},
): Promise<SecretState[]> {
  const all = await readKept(session, plan);
  const asked = all
    .filter(({ live }) => verify || !live || !annotationOf(live, 'kept'))
    .map(({ file }) => file);
  const stored = asked.length > 0 ? await session.storeFiles(plan, asked, {}) : {};
  const lost = all.filter(({ live, file }) => !live && file in stored && !replaceLost);
  const recovered = await recoverFromStore(session, plan, lost, stored);
  const states = await ensureSecrets(session, all.map(asOrdinary));
  await save(session, plan, stored, verify);
  return states.map((state) =>
    recovered.includes(state.secret) && state.state !== 'missing'
      ? { ...state, state: 'recovered' }
      : state,
  );
}

export async function keepingIsDue(session: Session, plan: Plan): Promise<boolean> {
  const all = await readKept(session, plan);
  const isUnsaved = ({ request, live }: Kept): boolean =>
    !live || annotationOf(live, 'kept') !== wantedAnnotation(plan, request, live);
  return all.some(isUnsaved) || secretsAreDue(session, all.map(asOrdinary));
}

/** Like `keepSecrets`, but throws if a Secret is missing. */
export async function provideKept(session: Session, plan: Plan): Promise<void> {
  for (const { secret, state, note } of await keepSecrets(session, plan)) {
    if (state === 'missing') throw new Failure('MissingSecret', `Secret ${secret}: ${note}`);
    if (state !== 'present') session.progress(`${state} Secret ${secret}`);
  }
}

/** For a restore. Reads the store only if a Secret is missing. */
export async function provideSecretsOf(session: Session, plan: Plan): Promise<void> {
  // The keys to the store come first.
  await provideSecrets(session, withoutKept(plan.secrets));
  const all = await readKept(session, plan);
  await (all.every(({ live }) => live)
    ? provideSecrets(session, all.map(asOrdinary))
    : provideKept(session, plan));
}
