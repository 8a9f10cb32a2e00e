// The volumes of a database: their sizes, classes and ceilings.
import { KINDS, type Manifest } from '../../core/manifest';
import { ANNOTATIONS, stableNames } from '../../core/names';
import { listAt, textAt, valueAt } from '../../core/path';
import { quantity } from '../../core/quantity';
import { isHibernated, isStandby } from '../../upstream/cnpg/state';
import type { Comparison } from '../comparison';
import { dataOwnerOf } from '../data-owners';
import { annotationPath, type Edit, inWords, type Verdict } from '../edit';
import { NEW_VOLUMES, reviewSize } from './volumes';

const SIZES = ['size', 'pvcTemplate.resources.requests.storage'];
const CLASSES = ['storageClass', 'pvcTemplate.storageClassName'];

/** By their path, with what messages call them. */
function volumesIn(cluster?: Manifest): Map<string, string> {
  const tablespaces = listAt(cluster, 'spec.tablespaces').map((item) => textAt(item, 'name'));
  return new Map([
    ['spec.storage', 'data volume'],
    ...(valueAt(cluster, 'spec.walStorage') ? [['spec.walStorage', 'WAL volume'] as const] : []),
    ...tablespaces.map(
      (name) => [`spec.tablespaces[name=${name}].storage`, `tablespace ${name}`] as const,
    ),
  ]);
}

function replacement(
  { before, object, title }: Edit,
  changes: readonly string[],
  environment: string,
): Verdict {
  const change = `The ${inWords(changes)}`;
  const obstacle = isStandby(before)
    ? 'is a standby'
    : [before, object].some(isHibernated) && 'is hibernated';
  if (obstacle) {
    const message = `${change}. That takes new instances, which the ${title} cannot get while it ${obstacle}.`;
    return { risk: 'refused', message, advice: NEW_VOLUMES };
  }
  return {
    risk: 'restart',
    message:
      `${change}. The instances of ${title} are replaced one by one, each by a full copy that ` +
      'runs beside it first. A switchover comes last, and breaks open connections.',
    advice: `With Flux or Argo CD, merge and then run "keelson rollout ${environment} ${dataOwnerOf(object)?.name}".`,
  };
}

function reviewCeilings(edit: Edit): void {
  edit.explain([annotationPath(ANNOTATIONS.growTo)], () => {
    const [was = [], is = []] = [edit.before, edit.after].map((side) =>
      side?.metadata.annotations?.[ANNOTATIONS.growTo]?.split(',').map((item) => item.split('=')),
    );
    const lowered = was.filter(([setting, size]) => {
      const now = is.find(([other]) => other === setting)?.[1];
      return (quantity(now) ?? 0) < (quantity(size) ?? 0);
    });
    const limits = inWords(is.map(([setting, size]) => `its ${setting} up to ${size}`));
    const message = `The ${edit.title} grows ${limits || 'no volume by itself'}. No volume shrinks for this.`;
    return lowered.length > 0
      ? {
          risk: 'redundancy',
          message: `${message} One that has grown further can fill, and a new instance may not fit.`,
        }
      : { risk: 'safe', message };
  });
}

/** Returns the paths of the volumes that are new. */
export function reviewVolumes(edit: Edit, environment: string): string[] {
  const [was, is] = [volumesIn(edit.before), volumesIn(edit.after)];
  const whole = (path: string): string => path.replace(/\]\.storage$/, ']');
  const changes: string[] = [];
  const paths: string[] = [];
  for (const [path, what] of was) {
    if (!is.has(path)) {
      const message = `The ${what} cannot be removed from a Cluster.`;
      edit.report({ risk: 'refused', message, advice: 'Keep it.' }, edit.take(whole(path)));
      continue;
    }
    const [sizes, classes] = [SIZES, CLASSES].map((keys) => keys.map((key) => `${path}.${key}`));
    const sides = (places: string[] = []): (string | undefined)[] =>
      [edit.before, edit.after].map((side) => places.map((it) => textAt(side, it)).find(Boolean));
    const [[size, newSize], [name, newName]] = [sides(sizes), sides(classes)];
    const shrinks = (quantity(newSize) ?? NaN) < (quantity(size) ?? NaN);
    const moves = newName !== undefined && newName !== name;
    if (shrinks) changes.push(`${what} shrinks from ${size} to ${newSize}`);
    if (moves) changes.push(`${what} moves to the storage class ${newName}`);
    if (shrinks || moves) paths.push(path);
    else reviewSize(edit, sizes ?? [], NEW_VOLUMES);
    if (shrinks || moves) continue;
    edit.explain(classes ?? [], () => ({
      risk: 'safe',
      message: `Each ${what} keeps its storage class. Only a new instance gets ${newName ?? 'the default class'}.`,
    }));
  }
  if (changes.length > 0) edit.report(replacement(edit, changes, environment), edit.take(...paths));
  reviewCeilings(edit);
  return [...is.keys()].filter((path) => !was.has(path)).map(whole);
}

/** The CronJob that grows a database's volumes comes and goes with its ceilings and its image. */
export function reviewGrowthJobs(comparison: Comparison): void {
  for (const job of comparison.ofKind(KINDS.cronJob)) {
    const owner = dataOwnerOf(job.object);
    const { name, namespace } = job.object.metadata;
    if (owner?.noun !== 'database' || name !== stableNames.disks(owner.name)) continue;
    if (job.action === 'change' || comparison.causes.has(job.title)) continue;
    const cluster = comparison.partsOf(job.title, KINDS.cluster)[0]?.after;
    const isWanted = cluster?.metadata.annotations?.[ANNOTATIONS.growTo] && !isHibernated(cluster);
    const verdict: Verdict = job.after
      ? { risk: 'safe', message: `A CronJob grows the volumes of ${job.title} before they fill.` }
      : {
          risk: isWanted ? 'redundancy' : 'safe',
          message: `No CronJob watches the volumes of ${job.title} any more.`,
        };
    for (const type of [KINDS.cronJob, KINDS.serviceAccount, KINDS.role, KINDS.roleBinding]) {
      const edit = comparison.find(type, namespace, name);
      if (edit?.action === job.action && comparison.isDerived(edit)) edit.reportWhole(verdict);
    }
  }
}
