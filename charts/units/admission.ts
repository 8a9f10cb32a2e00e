import { DeletionGuard, type Guarded } from '../../constructs/deletion-guard';
import { GenerationPolicy } from '../../constructs/generation-policy';
import { operatorNames } from '../../constructs/names';
import { NEVER_PRUNED } from '../protection';
import { declaredInFile, runsOnPgro } from '../replicas/declared';
import type { Environment } from '../schema/environment';
import { usesArchive } from './operators';
import { UNIT_NAMES, type UnitBuilder } from './unit-builder';

interface Entry {
  readonly path: string;
  readonly name: string;
  readonly settings: { readonly namespace: string; readonly protect: boolean };
  readonly guarded: Guarded;
}

/** Those that have the setting `protect`, which a worklist's replicas do not. */
function entriesOf(environment: Environment): Entry[] {
  const from = <Settings extends Entry['settings']>(
    section: string,
    entries: readonly (readonly [string, Settings])[],
    guarded: (settings: Settings) => Guarded,
  ): Entry[] =>
    entries.map(([name, settings]) => ({
      path: `${section}.${name}`,
      name,
      settings,
      guarded: guarded(settings),
    }));
  const stores = Object.entries(environment.stores).flatMap(([name, store]) =>
    store.kind === 'in-cluster' ? [[name, store] as const] : [],
  );
  // Their problems are reported where they are rendered.
  const replicas = declaredInFile(environment, () => undefined);
  return [
    ...from('databases', Object.entries(environment.databases), (database) => ({
      kind: 'database',
      archived: usesArchive(database),
      caSecret: database.adopted && operatorNames.caSecret(database.adopted.cluster),
    })),
    ...from('etcd', Object.entries(environment.etcd), () => ({ kind: 'etcd' })),
    ...from('stores', stores, () => ({ kind: 'store' })),
    ...from(
      'replicas',
      replicas.map((replica) => [replica.key, replica] as const),
      (replica) => ({ kind: runsOnPgro(replica) ? 'pgro-replica' : 'replica' }),
    ),
  ].sort((one, other) => (one.path < other.path ? -1 : 1));
}

export function addAdmission(builder: UnitBuilder): void {
  const { environment } = builder;
  if (!environment.admissionPolicy) return;
  const prefix = `keelson-${environment.name}`;
  const dependsOn = [UNIT_NAMES.operator, UNIT_NAMES.etcdOperator];
  builder.add({ name: UNIT_NAMES.admission, path: 'admissionPolicy', dependsOn }, (chart) => {
    new GenerationPolicy(chart, 'Generations', {
      name: prefix,
      databases: Object.keys(environment.databases).length > 0,
      etcd: Object.keys(environment.etcd).length > 0,
    });
    for (const { path, name, settings, guarded } of entriesOf(environment)) {
      const { namespace, protect } = settings;
      new DeletionGuard(chart, path, {
        ...guarded,
        prefix,
        name,
        namespace,
        protect,
        advice:
          `To remove it with its data, set "protect: false" on ${path} in the environment ` +
          `${environment.name} and apply that; then remove the entry`,
        // A guard outlives an entry that is removed while protected. Only an apply can take these
        // off again, which is why an unprotected entry still has one.
        annotations: protect ? NEVER_PRUNED : undefined,
      });
    }
  });
}
