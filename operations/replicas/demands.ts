// A plan is as old as the last apply, and a new list may be refused for another entry's sake. So
// whatever serves a copy asks the live worklist whether that copy may be served.
import type { Endpoint, ReplicaPlan } from '../../charts/plans/replica-plan';
import { identified, identityOf } from '../../charts/worklist/entry';
import { UNLISTED, unmetDemand } from '../../charts/worklist/params';
import { UserError } from '../../core/problem';
import type { Session } from '../session/session';
import type { Demand } from './decide';
import { downloadWorklist } from './worklist-download';

const FRESH_SECONDS = 60;

interface Listed {
  readonly byIdentity: ReadonlyMap<string, Demand>;
  /** What holds for an entry that is not listed. Absent unless the whole list could be read. */
  readonly unlisted?: Demand;
}

export class Demands {
  private readonly began: string;
  private listed?: Promise<Listed>;
  private expires = Infinity;

  constructor(
    private readonly session: Pick<Session, 'api' | 'clock' | 'progress'>,
    private readonly worklist?: Endpoint,
    /** The plans were read from the cluster, so the saved list may be newer than they are. */
    private readonly mayBeStale = false,
  ) {
    this.began = session.clock.now().toISOString();
  }

  /** Undefined if that cannot be known now. What was last known then stands. */
  async of(
    plan: Pick<ReplicaPlan, 'reportAs' | 'withheld' | 'needsEntry'>,
  ): Promise<Demand | undefined> {
    if (plan.withheld) return { at: this.began, unmet: plan.withheld };
    if (!this.worklist) return this.mayBeStale ? undefined : { at: this.began };
    if (!this.listed || this.session.clock.now().getTime() > this.expires) {
      this.listed = this.read(this.worklist);
    }
    const { replicaId: replica_id, serverId: server_id } = plan.reportAs;
    const { byIdentity, unlisted } = await this.listed;
    return byIdentity.get(identityOf({ replica_id, server_id })) ?? (plan.needsEntry && unlisted);
  }

  /** Entry by entry, so that a malformed one hides no other's demand. */
  private async read(worklist: Endpoint): Promise<Listed> {
    const { session } = this;
    const at = session.clock.now().toISOString();
    this.expires = Infinity;
    const given = await downloadWorklist(session, worklist).catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      session.progress(`the entries' demands stay as they were last seen: ${error.message}`);
    });
    this.expires = session.clock.now().getTime() + FRESH_SECONDS * 1000;
    const byIdentity = new Map<string, Demand>();
    if (!Array.isArray(given)) return { byIdentity };
    const entries = given.flatMap((item) => identified.safeParse(item).data ?? []);
    for (const entry of entries) {
      const unmet = byIdentity.get(identityOf(entry))?.unmet ?? unmetDemand(entry);
      byIdentity.set(identityOf(entry), { at, unmet });
    }
    const isWhole = entries.length === given.length;
    return { byIdentity, unlisted: isWhole ? { at, unmet: UNLISTED } : undefined };
  }
}
