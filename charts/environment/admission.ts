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

type Settings = Pick<DeclaredReplica, 'namespace' | 'protect'>;

interface Entry {
  readonly id: string;
  readonly path: string;
  readonly name: string;
  readonly settings: Settings;
  readonly guarded: Guarded;
}

/** The entries that have the setting `protect`. */
function entriesOf(environment: Environment, replicas: readonly DeclaredReplica[]): Entry[] {
  const entries: Entry[] = [];
  const add = (path: string, name: string, settings: Settings, guarded: Guarded, id = path): void =>
    void entries.push({ id, path, name, settings, guarded });
  const operatorNamespace = environment.operator.namespace;
  for (const [name, database] of Object.entries(environment.databases)) {
    const { adopted } = database;
    add(`databases.${name}`, name, database, {
      kind: 'database',
      archived: usesArchive(database),
      caSecret: adopted && operatorNames.caSecret(adopted.cluster),
      passwordSecrets: adopted && [
        operatorNames.ownerSecret(adopted.cluster),
        operatorNames.superuserSecret(adopted.cluster),
      ],
      operatorNamespace,
    });
  }
  for (const [name, etcd] of Object.entries(environment.etcd)) {
    const { namespace } = environment.etcdOperator;
    add(`etcd.${name}`, name, etcd, { kind: 'etcd', operatorNamespace: namespace });
  }
  for (const [name, store] of Object.entries(environment.stores)) {
    if (store.kind === 'in-cluster') add(`stores.${name}`, name, store, { kind: 'store' });
  }
  for (const replica of replicas) {
    const { path, name, key, protect, persistentSchemas } = replica;
    // A worklist can be long, and most of its replicas hold nothing of their own.
    if (isFromWorklist(replica) && !protect && persistentSchemas.length === 0) continue;
    const guarded: Guarded = runsOnPgro(replica)
      ? { kind: 'pgro-replica' }
      : { kind: 'replica', operatorNamespace };
    add(path, name, replica, guarded, `replicas.${key}`);
  }
  return entries.sort((one, other) => (one.id < other.id ? -1 : 1));
}

const prefixOf = ({ name }: Environment): string => `keelson-${name}`;

/** Its backup guard or, for an etcd cluster that has none, its deletion guard. */
export function guardOf(
  environment: Environment,
  { kind, name, namespace }: { kind?: 'etcd'; name: string; namespace: string },
): string {
  const isUnbacked = kind === 'etcd' && !entryOf(environment.etcd, name).backup;
  const prefix = prefixOf(environment);
  const props = { prefix, kind: kind ?? 'database', name, namespace } as const;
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
