import * as z from 'zod';
import type { Endpoint } from '../../charts/plans/replica-plan';
import { canopyEndpoint, worklistEndpoint } from '../../charts/replicas/sync';
import type { Environment } from '../../charts/schema/environment';
import { capabilitiesOf, type Capability } from '../../charts/worklist/capabilities';
import { params } from '../../charts/worklist/params';
import { PGRO_MANAGED_BY } from '../../constructs/replicas/pgro-replica';
import { KINDS } from '../../core/manifest';
import { show, UserError } from '../../core/problem';
import { parseWorklist } from '../../project/files/worklist-files';
import { callEndpoint, EndpointError } from '../runtime/http';
import type { Session } from '../session/session';

type Caller = Pick<Session, 'api'>;

const dispatched = z.array(z.object({ intent: z.string(), params: params.nullish() }));

export async function downloadWorklist(session: Caller, endpoint: Endpoint): Promise<unknown> {
  const text = await callEndpoint(session, endpoint, { method: 'GET' });
  try {
    return parseWorklist(text);
  } catch (error) {
    const { origin } = new URL(endpoint.url);
    throw new UserError(`${origin} sent no worklist: ${(error as Error).message}`);
  }
}

/** canopy does not say what a device advertises, but it lists only such intents and parameters. */
function foreignIn(entries: unknown, ours: readonly Capability[]): string | undefined {
  const { data } = dispatched.safeParse(entries);
  if (!data) return 'its list cannot be read';
  for (const { intent, params: given } of data) {
    const known = ours.find((capability) => capability.intent === intent);
    if (!known) return `its list has the intent ${show(intent)}`;
    const name = Object.keys(given ?? {}).find((key) => !Object.hasOwn(known.params, key));
    if (name !== undefined) return `its list has the parameter ${show(name)}`;
  }
  return undefined;
}

/** A pgro that Keelson installs needs no check: beside Keelson's worklist it is never connected. */
async function pgroNearby({ api }: Caller, environment: Environment): Promise<string | undefined> {
  if (environment.replicaOperator.external) return 'replicaOperator.external is set';
  const [theirs] = await api.list(KINDS.namespace, { labels: PGRO_MANAGED_BY });
  return theirs && `the namespace ${theirs.metadata.name} belongs to a connected pgro`;
}

interface Fetched {
  readonly entries: unknown;
  /** Why Keelson's intents were not advertised, unless the file says not to. */
  readonly notice?: string;
}

/**
 * The list, after telling canopy which intents to list. Undefined if it has no URL. A post replaces
 * the device's whole set, which would take pgro's entries off the list, and pgro deletes those.
 */
export async function advertiseAndDownload(
  session: Caller,
  environment: Environment,
): Promise<Fetched | undefined> {
  const origin = worklistEndpoint(environment);
  if (!origin) return undefined;
  const entries = await downloadWorklist(session, origin);
  const { url, advertise } = environment.worklist ?? {};
  const endpoint = canopyEndpoint(environment, '/restore-capabilities');
  if (!endpoint || !(advertise ?? !url)) return { entries };
  const intents = capabilitiesOf(environment);
  const sign =
    !advertise && (foreignIn(entries, intents) ?? (await pgroNearby(session, environment)));
  if (sign) {
    const notice =
      `worklist.advertise: no intents were advertised, since pgro may share the canopy device: ` +
      `${sign}; set it to true if the device is Keelson's alone, and otherwise to false`;
    return { entries, notice };
  }
  await callEndpoint(session, endpoint, { method: 'POST', body: { intents } }).catch(
    (error: unknown) => {
      if (!(error instanceof EndpointError)) throw error;
      const fix = 'if something else advertises them, set worklist.advertise to false';
      throw new UserError(`the intents could not be advertised: ${error.message}; ${fix}`);
    },
  );
  return { entries: await downloadWorklist(session, origin) };
}
