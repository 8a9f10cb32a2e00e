import { KINDS, type Manifest } from '../../core/manifest';
import { DUMP_ANNOTATION, DUMP_LABEL } from '../../core/names';
import { UserError } from '../../core/problem';
import { absentIfNotFound, isConflict, type Live, type LiveCluster } from '../kubernetes/api';
import { getOrCreate } from '../runtime/ownership';
import { retrying } from '../runtime/wait';
import type { Session } from '../session/session';
import { addressOf } from './copies';
import { dumpedSchemas } from './decide';
import { closeDump, openDump } from './dump-pod';
import { type Dump, nextDumpName } from './dumps';
import type { Context } from './observe';
import { type Copy, ownedByReplica, type ReplicaState } from './state';

const GIB = 2 ** 30;
/** Bytes that PostgreSQL has compressed already grow a little as text. */
const HEADROOM = 1.5;

function claimFor(context: Context, { spec }: LiveCluster, bytes: number): Manifest {
  const metadata = ownedByReplica(context, nextDumpName(context));
  const storage = `${Math.max(Math.ceil((bytes * HEADROOM) / GIB), 1)}Gi`;
  return {
    ...KINDS.claim,
    metadata: { ...metadata, labels: { [DUMP_LABEL]: context.plan.name } },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: spec.storage?.storageClass ?? spec.storage?.pvcTemplate?.storageClassName,
      resources: { requests: { storage } },
    },
  };
}

async function annotate({ api }: Session, claim: Live, dump: Dump | null): Promise<void> {
  const annotations = { [DUMP_ANNOTATION]: dump && JSON.stringify(dump) };
  // Another process may have replaced it.
  await api.patch(claim, { metadata: { annotations } }).catch(absentIfNotFound);
}

/** The deletion guard keeps a claim for as long as it has the annotation. */
export async function removeDump(session: Session, claim: Live): Promise<void> {
  await closeDump(session, claim);
  await annotate(session, claim, null);
  await session.api.delete(claim);
}

async function write(context: Context, cluster: LiveCluster, copy: Copy): Promise<void> {
  const { session, plan, now } = context;
  const { api, analytics } = session;
  const { database } = copy.access;
  const from = addressOf(cluster);
  const sizes = await retrying(session, () =>
    analytics.schemaSizes(from.pod, database, dumpedSchemas(context)),
  );
  const schemas = Object.keys(sizes).sort();
  if (schemas.length === 0) return;
  const bytes = Object.values(sizes).reduce((sum, size) => sum + size);
  const manifest = claimFor(context, cluster, bytes);
  const claim = await retrying(session, () => getOrCreate(api, manifest));
  const request = { from, database, schemas, seconds: plan.carryMinutes * 60 };
  try {
    const file = await openDump(session, plan, claim, cluster);
    const outcome = await retrying(session, () => analytics.dump(file, request));
    if (outcome === 'overtaken') return await retrying(session, () => removeDump(session, claim));
  } catch (error) {
    await removeDump(session, claim).catch(() => undefined);
    throw error;
  }
  const at = now.toISOString();
  const dump = { version: 1, copy: copy.number, at, database, schemas, bytes } as const;
  await retrying(session, () => annotate(session, claim, dump));
  await retrying(session, () => closeDump(session, claim));
}

/**
 * A failure is recorded and retried later. It stops no refresh, and the last complete dump stays.
 */
export async function takeDump(
  context: Context,
  cluster: LiveCluster,
  copy: Copy,
): Promise<ReplicaState> {
  const { session, state } = context;
  session.progress('dumping the persistent schemas');
  const error = await write(context, cluster, copy).then(
    () => undefined,
    (thrown: unknown) => {
      if (!(thrown instanceof UserError) || isConflict(thrown)) throw thrown;
      return `the persistent schemas could not be dumped: ${thrown.message}`;
    },
  );
  if (error) session.progress(error);
  const at = session.clock.now().toISOString();
  return { ...state, dumped: { at, attempt: state.lastNumber, error } };
}
