import type { Rendering } from '../../charts/plans/rendering';
import { UserError } from '../../core/problem';
import { isConflict, type Live } from '../kubernetes/api';
import type { Session } from '../session/session';

/** What a repair would do. Making one changes nothing. */
export interface Proposal {
  /** Why it applies. */
  readonly evidence: readonly string[];
  readonly steps: readonly string[];
  readonly warnings: readonly string[];
  /** What is left for the user afterwards. */
  readonly next?: string;
  /** What it changes, as it was read. */
  readonly targets: readonly Live[];
  /** Each write lands only on the version that was read. */
  carryOut(): Promise<void>;
}

export interface Repair {
  /** What its argument names, if it takes one. */
  readonly takes?: 'volume' | 'database';
  /** Throws a `Refusal` when it does not apply, or would not be safe. */
  propose(session: Session, rendering: Rendering, name: string): Promise<Proposal>;
}

export class Refusal extends UserError {
  constructor(why: string) {
    super(`${why}. Nothing was changed`);
  }
}

const essence = ({ steps, warnings, targets }: Proposal): string =>
  JSON.stringify([steps, warnings, targets.map(({ metadata }) => metadata.uid)]);

/** An answer may take minutes, so everything is checked again, and must come to the same plan. */
export async function carryOutAgreed(
  agreed: Proposal,
  propose: () => Promise<Proposal>,
): Promise<void> {
  const fresh = await propose();
  if (essence(fresh) !== essence(agreed)) {
    throw new Refusal('the cluster has changed since the plan was shown; run this again');
  }
  await fresh.carryOut().catch((error: unknown) => {
    if (!isConflict(error)) throw error;
    throw new UserError(
      `stopped, since an object changed after it was checked (${(error as Error).message}); ` +
        'run this again',
    );
  });
}

export function unchanged({ metadata }: Live): { resourceVersion: string } {
  return { resourceVersion: metadata.resourceVersion };
}

export const isOwnedBy = ({ metadata }: Live, owner: Live): boolean =>
  metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
