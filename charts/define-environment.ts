import type * as z from 'zod';
import type { app } from './schema/app';
import type { database } from './schema/database';
import type { environment } from './schema/environment';
import type { store } from './schema/store';

/** `T`, with the keys that it shares with `Narrowed` given the narrower types. */
type Narrow<T, Narrowed> = T extends object
  ? { [Key in keyof T]: Key extends keyof Narrowed ? Narrowed[Key] : T[Key] }
  : T;

type DatabaseInput = z.input<typeof database>;
type Part<Key extends keyof DatabaseInput> = NonNullable<DatabaseInput[Key]>;
type ArchiveIn<Stores> = Narrow<NonNullable<Part<'copyOf'>['archive']>, { store: Stores }>;

export type StoreSettings = z.input<typeof store>;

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

export type AppSettings<Databases extends string = string> = Narrow<
  z.input<typeof app>,
  { database: Databases }
>;

export type EnvironmentFile<
  Stores extends string = string,
  Databases extends string = string,
> = Omit<z.input<typeof environment>, 'stores' | 'databases' | 'apps'> & {
  stores?: Record<Stores, StoreSettings>;
  databases?: Record<Databases, DatabaseSettings<NoInfer<Stores>, NoInfer<Databases>>>;
  apps?: Record<string, AppSettings<NoInfer<Databases>>>;
};

/** Gives an environment its types: a reference that names nothing does not compile. */
export function defineEnvironment<Stores extends string = never, Databases extends string = never>(
  file: EnvironmentFile<Stores, Databases>,
): EnvironmentFile<Stores, Databases> {
  return file;
}
