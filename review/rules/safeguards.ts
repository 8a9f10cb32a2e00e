// What stands between a mistake and the data: protection, admission and checks.
import type { OwnerFacts } from '../../charts/environment/side';
import { isProtected, protect } from '../../charts/units/protection';
import { describeObject, isKind, KINDS, type Manifest } from '../../core/manifest';
import type { Comparison } from '../comparison';
import { ownerStoredIn } from '../data-owners';
import { annotationPath, type Edit, type Finding, inSpec, type Verdict } from '../edit';

const PROTECTION_PATHS = Object.keys(
  protect({ ...KINDS.claim, metadata: { name: '' } }).metadata.annotations ?? {},
).map(annotationPath);

/** The other objects of a data owner, its guards and its namespace only follow it. */
function reviewProtection(edit: Edit): void {
  const { before, after } = edit;
  if (!before || !after || isProtected(before) === isProtected(after)) return;
  const owner = ownerStoredIn(after);
  const what = owner?.title ?? describeObject(after);
  edit.explain(PROTECTION_PATHS, () =>
    isProtected(after)
      ? { risk: 'safe', message: `The ${what} becomes protected from deletion.` }
      : {
          risk: owner ? 'durability' : 'safe',
          message:
            `The ${what} is no longer protected: nothing is deleted now, but a later change or ` +
            'anyone with access can delete it.',
        },
  );
}

const isPolicy = (object: Manifest): boolean =>
  [KINDS.admissionPolicy, KINDS.admissionPolicyBinding].some((type) => isKind(object, type)) &&
  object.metadata.name.startsWith('keelson-');

const RULES_OF_POLICY = inSpec('matchConditions matchConstraints validations variables');

/** Keelson derives them from the rest, so one that changes alone comes from another release. */
function reviewAdmission(comparison: Comparison): void {
  const { edits, head } = comparison;
  const policies = edits.filter(({ object }) => isPolicy(object));
  const follows = edits.some((edit) => !isPolicy(edit.object) && edit.isChanged);
  const isOff = head && !policies.some(({ after }) => after);
  const holdsData = edits.some(({ after }) => after && ownerStoredIn(after));
  for (const edit of policies.filter((one) => comparison.isDerived(one))) {
    if (edit.action === 'add') {
      edit.reportWhole({
        risk: 'safe',
        message: 'Kubernetes refuses more of what would lose data.',
      });
    } else if (edit.action === 'change' && follows) {
      edit.explain([...RULES_OF_POLICY, ...PROTECTION_PATHS], () => ({
        risk: 'safe',
        message: 'The policy follows the other changes, so that Kubernetes admits them.',
      }));
    } else if (edit.action === 'remove') {
      const isLoss = isOff && holdsData && isKind(edit.object, KINDS.admissionPolicy);
      edit.reportWhole(
        isLoss
          ? {
              risk: 'durability',
              message:
                'The policy is removed: the deletions and stale trees that it refused are allowed from now on.',
            }
          : { risk: 'safe', message: 'It goes with the policy, or the data, that it is for.' },
      );
    }
  }
}

function verdictsOn(title: string, was: OwnerFacts, is: OwnerFacts): Verdict[] {
  const verdicts: Verdict[] = [];
  if (was.skipsBackupBeforeChange !== is.skipsBackupBeforeChange) {
    const what = `a backup of ${title} before it changes the image, parameters or volumes.`;
    verdicts.push(
      is.skipsBackupBeforeChange
        ? { risk: 'durability', message: `"pulumi up" no longer takes ${what}` }
        : { risk: 'safe', message: `"pulumi up" takes ${what}` },
    );
  }
  const [old = [], next = []] = [was.checks, is.checks];
  if (old.some((check) => !next.includes(check))) {
    const message = `A check of ${title} is removed or rewritten, so data that it refused may pass for restored.`;
    verdicts.push({ risk: 'durability', message });
  } else if (next.length > old.length) {
    const message = `A restore of ${title} must pass more checks of yours.`;
    verdicts.push({ risk: 'safe', message });
  }
  return verdicts;
}

function reviewRecoveryKey({ base, head }: Comparison): Finding[] {
  const [before, after] = [base?.facts?.recoveryKey, head?.facts?.recoveryKey];
  if (before === undefined || after === undefined || before === after) return [];
  const message = !before
    ? 'Generated Secrets are kept in the store, encrypted to the recovery key.'
    : after
      ? 'Generated Secrets are kept under another recovery key. The old one no longer brings them back.'
      : 'Generated Secrets are no longer kept in the store, so they are lost with the cluster.';
  const fields = [{ path: 'recoveryKey', before, after }];
  const object = `Environment ${head?.name}`;
  return [{ risk: before ? 'durability' : 'safe', object, action: 'change', message, fields }];
}

export function reviewSafeguards(comparison: Comparison): Finding[] {
  reviewAdmission(comparison);
  for (const edit of comparison.edits) {
    reviewProtection(edit);
    if (edit.action !== 'change' || !ownerStoredIn(edit.object)) continue;
    const [was, is] = comparison.factsAbout(edit.title);
    if (was && is) for (const verdict of verdictsOn(edit.title, was, is)) edit.report(verdict);
  }
  return reviewRecoveryKey(comparison);
}
