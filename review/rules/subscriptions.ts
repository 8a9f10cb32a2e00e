import { PUBLISHER_PREFIX } from '../../constructs/postgres/logical-replication';
import { NO_SUBSCRIPTIONS } from '../../constructs/postgres/quiet';
import { isSame } from '../../core/diff';
import { KINDS, type Manifest } from '../../core/manifest';
import { listAt, textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import type { Edit } from '../edit';
import { parametersOf } from './parameters';

const isQuiet = (cluster?: Manifest): boolean =>
  parametersOf(cluster).get(NO_SUBSCRIPTIONS) === '0';

/** The object is retained and renamed by restores, so it is known by its entry on the Cluster. */
function reviewPublishers(edit: Edit): void {
  const publishers = (cluster?: Manifest): string[] =>
    listAt(cluster, 'spec.externalClusters')
      .flatMap((entry) => textAt(entry, 'name') ?? [])
      .filter((name) => name.startsWith(PUBLISHER_PREFIX));
  const kept = publishers(edit.after);
  for (const name of kept.filter((one) => !publishers(edit.before).includes(one))) {
    edit.explain([`spec.externalClusters[name=${name}]`], () => ({
      risk: 'safe',
      message: `The ${edit.title} learns how to reach the publisher of a new subscription.`,
    }));
  }
  for (const name of publishers(edit.before)) {
    const entry = `spec.externalClusters[name=${name}]`;
    if (kept.includes(name)) {
      const address = `${entry}.connectionParameters`;
      if (isSame(valueAt(edit.before, address), valueAt(edit.after, address))) continue;
      const moved = {
        risk: 'data-loss',
        message:
          `CloudNativePG does not pass a new address of ${name} to the subscription of ${edit.title}, ` +
          'which then stops. Another server would also lack its slot, and the rows since then.',
        advice:
          'For the same server, run ALTER SUBSCRIPTION … CONNECTION with the new values right ' +
          'afterwards. For another, remove the subscription and add a new one.',
        consent: `repoint ${name} of ${edit.title}`,
      } as const;
      edit.report(moved, edit.take(address));
      continue;
    }
    const verdict = {
      risk: 'data-loss',
      message:
        `The subscription of ${edit.title} through ${name} stays in PostgreSQL but loses its ` +
        'credentials. It stops receiving rows, while its publisher keeps WAL for it.',
      advice: 'Run DROP SUBSCRIPTION first, which also drops its slot on the publisher.',
      consent: `stop ${name} of ${edit.title}`,
    } as const;
    const paths = kept.length > 0 ? entry : 'spec.externalClusters';
    edit.report(verdict, edit.take(paths));
  }
}

function reviewPublication(edit: Edit): void {
  const [was = [], is = []] = [edit.before, edit.after].map((side) =>
    listAt(side, 'spec.target.objects'),
  );
  edit.explain(['spec.target.objects'], () =>
    was.every((item) => is.some((other) => isSame(item, other)))
      ? {
          risk: 'safe',
          message:
            'It publishes more. Each subscriber gets that once it refreshes its subscription.',
        }
      : {
          risk: 'disruption',
          message:
            'It no longer publishes a table as it did, so subscribers miss its changes, or stop.',
        },
  );
}

export function reviewPublisherChanges(comparison: Comparison): void {
  comparison.ofKind(KINDS.publication, 'change').forEach(reviewPublication);
  comparison.ofKind(KINDS.cluster, 'change').forEach(reviewPublishers);
}

/** No object says whether a database subscribes, so both directions are asked about. */
export function reviewSubscriptions(edit: Edit): void {
  const { before, object: after, title } = edit;
  if (isQuiet(before) === isQuiet(after)) return;
  if (isQuiet(after)) {
    edit.report({
      risk: 'data-loss',
      message: `Any subscription of ${title} stops receiving rows, while its publisher keeps WAL for it.`,
      advice: 'If it was cloned and has since replaced its source, set "load.quiet" to false.',
      consent: `stop subscriptions of ${title}`,
    });
  } else if (valueAt(after, 'spec.bootstrap.pg_basebackup')) {
    edit.report({
      risk: 'data-loss',
      message:
        `Any subscription that ${title} has from its source starts. It skips the rows that the ` +
        'source received after the cloning, and takes later ones from the source if that still runs.',
      advice: 'Stop the source, and drop each subscription or reload its tables.',
      consent: `start subscriptions of ${title}`,
    });
  }
}
