import type { Construct } from 'constructs';
import { BackupGuard, backupGuardName } from '../../constructs/policies/backup-guard';
import {
  DeletionGuard,
  deletionGuardName,
  type Guarded,
} from '../../constructs/policies/deletion-guard';
import { GenerationPolicy } from '../../constructs/policies/generation-policy';
import { operatorNames } from '../../core/names';
import { type DeclaredReplica, isFromWorklist, runsOnPgro } from '../plans/declared-replica';
import { objectStoreOf } from '../plans/history';
import { usesArchive } from '../platform/operators';
import type { Environment } from '../schema/environment';
import { entryOf } from '../schema/references';
import { NEVER_PRUNED } from '../units/protection';
import { UNIT_NAMES, type UnitBuilder } from '../units/unit-builder';

interface Entry {
  readonly id: string;
  readonly path: string;
  readonly name: string;
  readonly settings: { readonly namespace: string; readonly protect: boolean };
  readonly guarded: Guarded;
}

/** The entries that have the setting `protect`. */
function entriesOf(environment: Environment, replicas: readonly DeclaredReplica[]): Entry[] {
  const from = <Settings extends Entry['settings']>(
    section: string,
    entries: readonly (readonly [string, Settings])[],
    guarded: (settings: Settings) => Guarded,
  ): Entry[] =>
    entries.map(([name, settings]) => ({
      id: `${section}.${name}`,
      path: `${section}.${name}`,
      name,
      settings,
      guarded: guarded(settings),
    }));
  const stores = Object.entries(environment.stores).flatMap(([name, store]) =>
    store.kind === 'in-cluster' ? [[name, store] as const] : [],
  );
  const operatorNamespace = environment.operator.namespace;
  // A worklist can be long, and most of its replicas hold nothing of their own.
  const holding = replicas.filter(
    (replica) =>
      !isFromWorklist(replica) || replica.protect || replica.persistentSchemas.length > 0,
  );
  return [
    ...from('databases', Object.entries(environment.databases), (database) => ({
      kind: 'database',
      archived: usesArchive(database),
      caSecret: database.adopted && operatorNames.caSecret(database.adopted.cluster),
      passwordSecrets: database.adopted && [
        operatorNames.ownerSecret(database.adopted.cluster),
        operatorNames.superuserSecret(database.adopted.cluster),
      ],
      operatorNamespace,
    })),
    ...from('etcd', Object.entries(environment.etcd), () => ({
      kind: 'etcd',
      operatorNamespace: environment.etcdOperator.namespace,
    })),
    ...from('stores', stores, () => ({ kind: 'store' })),
    ...holding.map((replica): Entry => ({
      id: `replicas.${replica.key}`,
      path: replica.path,
      name: replica.name,
      settings: replica,
      guarded: runsOnPgro(replica)
        ? { kind: 'pgro-replica' }
        : { kind: 'replica', operatorNamespace },
    })),
  ].sort((one, other) => (one.id < other.id ? -1 : 1));
}

const prefixOf = ({ name }: Environment): string => `keelson-${name}`;

/** Its backup guard or, for an etcd cluster that has none, its deletion guard. */
export function guardOf(
  environment: Environment,
  { kind, name, namespace }: { kind?: 'etcd'; name: string; namespace: string },
): string {
  const isUnbacked = kind === 'etcd' && !entryOf(environment.etcd, name).backup;
  const props = {
    prefix: prefixOf(environment),
    kind: kind ?? 'database',
    name,
    namespace,
  } as const;
  return isUnbacked ? deletionGuardName(props) : backupGuardName(props);
}

function addBackupGuards(scope: Construct, environment: Environment): void {
  const common = { prefix: prefixOf(environment), environment: environment.name };
  // A database keeps its guard as its backups are turned off, since that too needs consent.
  for (const name of Object.keys(environment.databases).sort()) {
    const database = entryOf(environment.databases, name);
    const { namespace, protect } = database;
    const own = { name, namespace, protect, objectStore: objectStoreOf(name, database) };
    new BackupGuard(scope, `databases.${name}.backup`, { ...common, ...own, kind: 'database' });
  }
  for (const name of Object.keys(environment.etcd).sort()) {
    const { namespace, protect, backup } = entryOf(environment.etcd, name);
    const own = { name, namespace, protect };
    if (backup) new BackupGuard(scope, `etcd.${name}.backup`, { ...common, ...own, kind: 'etcd' });
  }
}

export function addAdmission(builder: UnitBuilder, replicas: readonly DeclaredReplica[]): void {
  const { environment } = builder;
  if (!environment.admissionPolicy) return;
  const prefix = prefixOf(environment);
  const dependsOn = [UNIT_NAMES.operator, UNIT_NAMES.etcdOperator];
  builder.add({ name: UNIT_NAMES.admission, path: 'admissionPolicy', dependsOn }, (chart) => {
    new GenerationPolicy(chart, 'Generations', {
      name: prefix,
      environment: environment.name,
      databases: Object.keys(environment.databases).length > 0,
      etcd: Object.keys(environment.etcd).length > 0,
    });
    addBackupGuards(chart, environment);
    for (const { id, path, name, settings, guarded } of entriesOf(environment, replicas)) {
      const { namespace, protect } = settings;
      new DeletionGuard(chart, id, {
        ...guarded,
        environment: environment.name,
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
