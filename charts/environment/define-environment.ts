import type * as z from 'zod';
import type { app } from '../schema/app';
import type { database } from '../schema/database';
import type { environment } from '../schema/environment';
import type { etcd } from '../schema/etcd';
import type { etcdStrategy } from '../schema/etcd-strategy';
import type { replica } from '../schema/replica';
import type { store } from '../schema/store';

/** `T`, with the keys that it shares with `Narrowed` given the narrower types. */
type Narrow<T, Narrowed> = T extends object
  ? { [Key in keyof T]: Key extends keyof Narrowed ? Narrowed[Key] : T[Key] }
  : T;

type DatabaseInput = z.input<typeof database>;
type Part<Key extends keyof DatabaseInput> = NonNullable<DatabaseInput[Key]>;
type ArchiveIn<Stores> = Narrow<NonNullable<Part<'copyOf'>['archive']>, { store: Stores }>;

/** An entry of `stores`. */
export type StoreSettings = z.input<typeof store>;

/** An entry of `databases`. */
export type DatabaseSettings<
  Stores extends string = string,
  Databases extends string = string,
> = Narrow<
  DatabaseInput,
  {
    backup: Narrow<Part<'backup'>, { store: Stores }>;
    copyOf: Narrow<Part<'copyOf'>, { database: Databases; archive: ArchiveIn<Stores> }>;
    standbyOf: Narrow<Part<'standbyOf'>, { archive: ArchiveIn<Stores> }>;
  }
>;

/** An entry of `apps`. */
export type AppSettings<Databases extends string = string> = Narrow<
  z.input<typeof app>,
  { database: Databases }
>;

/** An entry of `etcdStrategies`. */
export type EtcdStrategySettings<Stores extends string = string> = Narrow<
  z.input<typeof etcdStrategy>,
  { store: Stores }
>;

type EtcdInput = z.input<typeof etcd>;
type EtcdRestore = NonNullable<EtcdInput['restores']>[number];
type From<Strategies> = Narrow<NonNullable<EtcdRestore['from']>, { strategy: Strategies }>;

/** An entry of `etcd`. */
export type EtcdSettings<
  Strategies extends string = string,
  Clusters extends string = string,
> = Narrow<
  EtcdInput,
  {
    backup: Narrow<EtcdInput['backup'], { strategy: Strategies }>;
    restores: Narrow<EtcdRestore, { from: From<Strategies> }>[];
    copyOf: Narrow<NonNullable<EtcdInput['copyOf']>, { etcd: Clusters; from: From<Strategies> }>;
  }
>;

type ReplicaInput = z.input<typeof replica>;

/** An entry of `replicas`. */
export type ReplicaSettings<
  Stores extends string = string,
  Databases extends string = string,
> = Narrow<
  ReplicaInput,
  { source: Narrow<ReplicaInput['source'], { database: Databases; archive: ArchiveIn<Stores> }> }
>;

/** What a file under `stacks/` exports. `docs/settings.md` describes each setting. */
export type EnvironmentFile<
  Stores extends string = string,
  Databases extends string = string,
  Strategies extends string = string,
  Etcd extends string = string,
> = Omit<
  z.input<typeof environment>,
  'stores' | 'databases' | 'apps' | 'etcdStrategies' | 'etcd' | 'replicas'
> & {
  stores?: Record<Stores, StoreSettings>;
  databases?: Record<Databases, DatabaseSettings<NoInfer<Stores>, NoInfer<Databases>>>;
  apps?: Record<string, AppSettings<NoInfer<Databases>>>;
  etcdStrategies?: Record<Strategies, EtcdStrategySettings<NoInfer<Stores>>>;
  etcd?: Record<Etcd, EtcdSettings<NoInfer<Strategies>, NoInfer<Etcd>>>;
  replicas?: Record<string, ReplicaSettings<NoInfer<Stores>, NoInfer<Databases>>>;
};

/** Gives an environment its types: a reference that names nothing does not compile. */
export function defineEnvironment<
  Stores extends string = never,
  Databases extends string = never,
  Strategies extends string = never,
  Etcd extends string = never,
>(
  file: EnvironmentFile<Stores, Databases, Strategies, Etcd>,
): EnvironmentFile<Stores, Databases, Strategies, Etcd> {
  return file;
}
