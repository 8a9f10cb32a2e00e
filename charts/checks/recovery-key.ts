// Generated Secrets exist only in the cluster, unless the file has a recovery key.
import { isIrreplaceable } from '../../constructs/base/generated-secret';
import type { Problem } from '../../core/problem';
import type { Rendering } from '../plans/rendering';

const MAKE_ONE = 'set "recoveryKey" to the public key that "age-keygen" prints';

export function checkRecoveryKey({ environment, databases, etcd }: Rendering): Problem[] {
  const { recoveryKey, stores } = environment;
  if (recoveryKey) return [];
  const problems = etcd
    .filter(({ snapshots, secrets }) => snapshots && secrets.some(isIrreplaceable))
    .map(({ name }): Problem => {
      const fault =
        'has a generated root password, which would be lost with the cluster, and no snapshot ' +
        'can be restored without it';
      const fix = `${MAKE_ONE}, or give "rootPassword" as { config } or { secret }`;
      return { path: `etcd.${name}.auth`, message: `${fault}; ${fix}` };
    });
  const isExposed = databases.some(({ name, secrets }) => {
    const backup = environment.databases[name]?.backup;
    // An in-cluster store would be lost too, and has its own warning.
    return backup && stores[backup.store]?.kind !== 'in-cluster' && secrets.some(isIrreplaceable);
  });
  if (recoveryKey === false || !isExposed) return problems;
  // It names no database, so that adding one does not make it a new warning in the review.
  const fault =
    'is not set, so the generated passwords and CAs would be lost with the cluster, and ' +
    'clients outside it would need new ones';
  const message = `${fault}; ${MAKE_ONE}, or to false to accept that`;
  return [...problems, { path: 'recoveryKey', message, warning: true }];
}
