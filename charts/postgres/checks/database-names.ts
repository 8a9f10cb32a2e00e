import type { LogicalDatabaseProps } from '../../../constructs/postgres/logical-database';
import { isKind, KINDS } from '../../../core/manifest';
import { type Problem, show } from '../../../core/problem';
import type { Rendering } from '../../plans/rendering';

/** CloudNativePG puts a database's name into a connection string without quoting it. */
export function checkDatabaseNames({ databases }: Rendering): Problem[] {
  return databases.flatMap((plan) =>
    plan.objects
      .filter((object) => isKind(object, KINDS.database))
      .map(({ spec }) => (spec ?? {}) as Partial<LogicalDatabaseProps>)
      .filter(({ extensions, schemas }) => extensions?.length || schemas?.length)
      .filter(({ name = '' }) => /^'|[\s\\]/.test(name))
      .map(({ name }) => ({
        path: `databases.${plan.name}`,
        message:
          `CloudNativePG cannot add extensions or schemas to ${show(name)}, ` +
          'whose name has a space, a backslash or a leading quote; rename it, or add them by SQL',
      })),
  );
}
