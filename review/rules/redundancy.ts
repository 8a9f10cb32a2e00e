// How many failures a database, an etcd cluster or a workload survives.
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { listAt, textAt, valueAt } from '../../core/path';
import { plural } from '../../core/problem';
import type { Comparison } from '../comparison';
import { annotationPath, type Edit, inSpec, type Verdict } from '../edit';
import { countPath, WORKLOADS } from './workloads';

function counts({ object, before, after }: Edit): [was: number, is: number] {
  const usual = isKind(object, KINDS.etcdCluster) ? 3 : 1;
  const count = (side?: Manifest): number => Number(textAt(side, countPath(object)) ?? usual);
  return [count(before), count(after)];
}

function reviewInstances(edit: Edit): void {
  const { title } = edit;
  const [was, is] = counts(edit);
  if (was === is) return;
  // Their defaults depend on whether there is a replica.
  const following = Math.min(was, is) === 1 ? inSpec('enablePDB primaryUpdateMethod') : [];
  const fields = edit.take('spec.instances', ...following);
  const start = `The ${title} goes from ${was} to ${plural(is, 'instance')}`;
  if (is > was) {
    const message = `${start}. Each new replica is cloned from the primary, which goes on serving.`;
    return edit.report({ risk: 'safe', message }, fields);
  }
  const left =
    is === 1
      ? 'Nothing is left to fail over to, and every restart is downtime.'
      : 'It survives fewer failures.';
  const message = `${start}: the operator deletes ${plural(was - is, 'replica')}, volumes included. ${left}`;
  edit.report({ risk: 'redundancy', message }, fields);
}

function reviewUpdates(edit: Edit): void {
  const { after, title } = edit;
  const hasReplica = counts(edit)[1] > 1;
  const judge = (key: string, weak: unknown, loss: Verdict, otherwise: string): void =>
    edit.explain([`spec.${key}`], () =>
      hasReplica && valueAt(after, `spec.${key}`) === weak
        ? loss
        : { risk: 'safe', message: `${otherwise} Nothing restarts for this.` },
    );
  judge(
    'enablePDB',
    false,
    {
      risk: 'redundancy',
      message: `Draining nodes may stop the primary of ${title}, or all its instances at once.`,
    },
    `A drain of a node ${hasReplica ? 'waits for a switchover' : 'stops the one instance'}.`,
  );
  judge(
    'primaryUpdateMethod',
    'restart',
    {
      risk: 'redundancy',
      message: `In later updates no replica takes over: ${title} takes no writes while its primary restarts.`,
    },
    `Later updates ${hasReplica ? 'end with a switchover' : 'restart the one instance'}.`,
  );
  judge(
    'primaryUpdateStrategy',
    'supervised',
    {
      risk: 'disruption',
      message: `Later updates of ${title} stop before its primary, until you switch over.`,
    },
    'Later updates go on to the primary by themselves.',
  );
}

function reviewFailover(edit: Edit): void {
  const { before, after, title } = edit;
  const [was = 0, is = 0] = [before, after].map((side) =>
    Number(textAt(side, 'spec.failoverDelay') ?? 0),
  );
  if (is > was) {
    const message = `When the primary of ${title} fails, it stays down for ${is} s before a replica takes over.`;
    edit.report({ risk: 'redundancy', message }, edit.take('spec.failoverDelay'));
  }
  const loop = annotationPath('cnpg.io/reconciliationLoop');
  if (valueAt(after, loop) !== 'disabled') return;
  edit.explain([loop], () => ({
    risk: 'redundancy',
    message: `The operator leaves ${title} alone: nothing fails over, and no lost pod is replaced.`,
  }));
}

/** 2 if pods must be on different nodes, 1 if they should be, and 0 if nothing keeps them apart. */
function spreadOf(object?: Manifest): number {
  if (object && isKind(object, KINDS.cluster)) {
    if (valueAt(object, 'spec.affinity.enablePodAntiAffinity') === false) return 0;
    return textAt(object, 'spec.affinity.podAntiAffinityType') === 'required' ? 2 : 1;
  }
  const terms = (strength: string): number =>
    listAt(
      object,
      `spec.affinity.podAntiAffinity.${strength}DuringSchedulingIgnoredDuringExecution`,
    ).length;
  return terms('required') > 0 ? 2 : Math.min(1, terms('preferred'));
}

function reviewSpread(edit: Edit): void {
  const { before, after, title } = edit;
  const constraints = (side?: Manifest): number =>
    listAt(side, 'spec.topologySpreadConstraints').length;
  const shared = [
    ...(spreadOf(after) < spreadOf(before) ? ['node'] : []),
    ...(constraints(after) < constraints(before) ? ['zone'] : []),
  ].join(' or ');
  if (!shared || counts(edit)[1] <= 1) return;
  const message = `The pods of ${title} may come to share a ${shared}, whose loss then stops them all.`;
  edit.report({ risk: 'redundancy', message });
}

function reviewMembers(edit: Edit): void {
  const [was, is] = counts(edit);
  // At zero it is paused, and keeps a member's volume.
  if (was === is || is === 0) return;
  const start = `The ${edit.title} goes from ${was} to ${plural(is, 'member')}`;
  const left =
    is === 1
      ? 'Its restart is then an outage, and the loss of its volume is the loss of the data.'
      : `It then survives the loss of ${plural(Math.ceil(is / 2) - 1, 'member')}.`;
  edit.report(
    is > was
      ? { risk: 'safe', message: `${start}. They join one at a time.` }
      : {
          risk: 'redundancy',
          message: `${start}: the others are deleted with their volumes. ${left}`,
        },
    edit.take('spec.replicas'),
  );
}

function reviewPods(edit: Edit): void {
  const [was, is] = counts(edit);
  if (is === 0) return;
  const start = `It goes from ${was} to ${plural(is, 'pod')}`;
  const left = is === 1 ? ' It is then down whenever that one is.' : '';
  edit.explain([countPath(edit.object)], () =>
    is >= was
      ? { risk: 'safe', message: `${start}. Those that run go on serving.` }
      : { risk: 'redundancy', message: `${start}, and the others' connections end.${left}` },
  );
}

export function reviewRedundancy(comparison: Comparison): void {
  for (const edit of comparison.ofKind(KINDS.cluster, 'change')) {
    reviewInstances(edit);
    reviewUpdates(edit);
    reviewFailover(edit);
    reviewSpread(edit);
  }
  for (const edit of comparison.ofKind(KINDS.etcdCluster, 'change')) {
    reviewMembers(edit);
    reviewSpread(edit);
  }
  for (const type of WORKLOADS) comparison.ofKind(type, 'change').forEach(reviewPods);
}
