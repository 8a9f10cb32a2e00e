// Publishes reports to a ConfigMap, and sends them to the endpoints of `reportTo` and to the store.
import { KINDS } from '../../core/manifest';
import { replicaNames } from '../../core/names';
import { UserError } from '../../core/problem';
import type { ConfigMap } from '../../upstream/kubernetes/objects';
import { publishDrill } from '../records/last-drill';
import { storeRecord } from '../records/store';
import { callEndpoint } from '../runtime/http';
import type { Context } from './observe';
import { secondsAfter } from './outcomes';
import { type KeptReport, ownedByReplica, type ReplicaState, TO_STORE } from './state';

const REPORT_KEY = 'report.json';
/** After the first, second and third failed try. Then hourly, for as long as it is kept. */
const RETRY_SECONDS = [30, 120, 600];
const HOUR = 3600;

function updated({ state }: Context, kept: KeptReport, change: Partial<KeptReport>): ReplicaState {
  const reports = state.reports.map((item) => (item === kept ? { ...kept, ...change } : item));
  return { ...state, reports };
}

export async function publish(context: Context, kept: KeptReport): Promise<ReplicaState> {
  const { session, plan } = context;
  const name = replicaNames.lastReport(plan.name, kept.report.outcome);
  const data = { [REPORT_KEY]: JSON.stringify(kept.report, null, 2) };
  const manifest = { ...KINDS.configMap, metadata: ownedByReplica(context, name), data };
  const live = await session.api.get<ConfigMap>(manifest);
  if (live?.data?.[REPORT_KEY] !== data[REPORT_KEY]) {
    if (live) await session.api.delete(live);
    await session.api.create(manifest);
  }
  return updated(context, kept, { published: true });
}

/** Delivers at least once. A receiver can recognise a repeat by its `run_id`. */
export async function send(context: Context, kept: KeptReport, to: string): Promise<ReplicaState> {
  const { session, settings, plan } = context;
  const { [to]: delivery, ...others } = kept.unsent;
  const endpoint = settings.reportTo[to];
  try {
    if (endpoint) await callEndpoint(session, endpoint, { method: 'POST', body: kept.report });
    if (to === TO_STORE && plan.owner && kept.record) {
      await publishDrill(session.api, plan.owner, kept.record);
      await storeRecord(session, plan.owner, kept.record);
    }
    session.progress(`reported to ${to}`);
    return updated(context, kept, { unsent: others });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const tries = (delivery?.tries ?? 0) + 1;
    const retryAt = secondsAfter(session.clock.now(), RETRY_SECONDS[tries - 1] ?? HOUR);
    session.progress(`${to} did not take the report: ${error.message}; next try at ${retryAt}`);
    const unsent = { ...others, [to]: { tries, retryAt, error: error.message } };
    return updated(context, kept, { unsent });
  }
}
