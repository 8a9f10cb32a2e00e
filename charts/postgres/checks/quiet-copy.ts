import { neverQuiet, NO_SUBSCRIPTIONS, quietParameters } from '../../../constructs/postgres/quiet';
import { NO_OTHER_LOGIN } from '../../../constructs/replicas/replica';
import { BARMAN_PLUGIN } from '../../../core/names';
import { show } from '../../../core/problem';
import { type Rule, warnWhen, when } from '../../checks/rendered';
import * as views from '../../checks/views';

export const harmlessCopy: Rule<views.Cluster> = ({ spec }, { unit }) => {
  if (unit.role !== 'replica') return [];
  const { parameters = {}, pg_hba: rules = [], shared_preload_libraries } = spec.postgresql ?? {};
  return [
    ...Object.entries(quietParameters(shared_preload_libraries)).flatMap(([name, value]) => {
      // PostgreSQL ignores case, so another spelling would count too.
      const spellings = Object.keys(parameters).filter((key) => key.toLowerCase() === name);
      const harm =
        name === NO_SUBSCRIPTIONS
          ? 'a restored subscription take the rows that are meant for the source'
          : "each copy run the source's jobs";
      return [...new Set([name, ...spellings])].flatMap((key) =>
        when(
          parameters[key] !== value,
          ['spec', 'postgresql', 'parameters', key],
          `lets ${harm}; leave it at ${value}`,
        ),
      );
    }),
    ...neverQuiet(shared_preload_libraries).flatMap((library) =>
      when(
        true,
        'spec.postgresql.shared_preload_libraries',
        `lets each copy take the rows that are meant for the source; remove ${show(library)}`,
      ),
    ),
    ...when(
      spec.plugins?.some(({ name }) => name === BARMAN_PLUGIN),
      'spec.plugins',
      'would have each copy write to an archive; remove it',
    ),
    ...warnWhen(
      !rules.includes(NO_OTHER_LOGIN),
      'spec.postgresql.pg_hba',
      `lets production's passwords open the copy; end it with "${NO_OTHER_LOGIN}"`,
    ),
  ];
};
