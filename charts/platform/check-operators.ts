import { OPERATOR_NAMESPACE } from '../../constructs/operators/cloudnative-pg-operator';
import { type Problem, show } from '../../core/problem';
import { compareMinors } from '../checks/known-versions';
import type { Rendering } from '../plans/rendering';

/** The first release in which a Cluster can use an account that outlives it. */
const OLDEST_OPERATOR = '1.29';

export function checkOperator({ environment: { operator } }: Rendering): Problem[] {
  const problems: Problem[] = [];
  if (!operator.external && operator.namespace !== OPERATOR_NAMESPACE) {
    const fault = `is not where upstream's bundle installs it (${OPERATOR_NAMESPACE})`;
    const fix = 'remove it, or set external: true if the operator runs there already';
    const message = `${show(operator.namespace)} ${fault}; ${fix}`;
    problems.push({ path: 'operator.namespace', message });
  }
  if (compareMinors(operator.version, OLDEST_OPERATOR) < 0) {
    const fault = 'cannot give every generation of a database one ServiceAccount';
    const message = `${show(operator.version)} ${fault}; use ${OLDEST_OPERATOR}.0 or later`;
    problems.push({ path: 'operator.version', message });
  }
  return problems;
}

export function checkVersions({ environment }: Rendering): Problem[] {
  return Object.entries(environment.databases).flatMap(([name, { postgres, image, initdb }]) => {
    const problems: Problem[] = [];
    if (!postgres.includes('.') && image === undefined) {
      const fault = `${postgres} follows the newest minor, so instances may come to differ`;
      const message = `${fault}; to pin it, write it like "${postgres}.2"`;
      problems.push({ path: `databases.${name}.postgres`, message, warning: true });
    }
    const since = { libc: 15, icu: 15, builtin: 17 };
    const provider = initdb?.localeProvider;
    if (provider && parseInt(postgres) < since[provider]) {
      const message = `"${provider}" needs PostgreSQL ${since[provider]}; remove it, or raise "postgres"`;
      problems.push({ path: `databases.${name}.initdb.localeProvider`, message });
    }
    return problems;
  });
}
