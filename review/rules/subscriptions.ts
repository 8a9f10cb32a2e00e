import { NO_SUBSCRIPTIONS } from '../../constructs/postgres/quiet';
import type { Manifest } from '../../core/manifest';
import { valueAt } from '../../core/path';
import { type Edit } from '../edit';
import { parametersOf } from './parameters';

const isQuiet = (cluster?: Manifest): boolean =>
  parametersOf(cluster).get(NO_SUBSCRIPTIONS) === '0';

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
