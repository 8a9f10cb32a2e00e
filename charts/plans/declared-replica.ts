import { createHash } from 'node:crypto';
import type { Labels } from '../../core/manifest';
import { valueAt } from '../../core/path';
import { list, type Problem, show } from '../../core/problem';
import { quantity } from '../../core/quantity';
import type { Environment } from '../schema/environment';
import { adjusted, type Intent, intentsOf, STORAGE_MAXIMUM } from '../schema/intents';
import type { Replica } from '../schema/replica';

export type ReportIdentity = NonNullable<Replica['reportAs']>;

/** A replica from `replicas` or from the worklist, with its intent looked up. */
export interface DeclaredReplica
  extends Omit<Replica, keyof Intent | 'reportAs' | 'protect'>, Intent {
  /** Names its unit, and is what `keelson sync` calls it. Unique in the environment. */
  readonly key: string;
  /** The name of its objects. */
  readonly name: string;
  /** What `{name}` stands for: a DNS label of at most 49 characters, unique in the environment. */
  readonly hostName: string;
  /** Its settings, such as `replicas.drill`. */
  readonly path: string;
  readonly reportAs: ReportIdentity;
  readonly protect: boolean;
  /** The database whose `drill` it stands for. */
  readonly drillOf?: string;
  /** For a worklist's entry, which has its namespace to itself. */
  readonly namespaceLabels?: Labels;
  /** Why it must start no restore for now. What it serves stays. */
  readonly waits?: string;
  /** Why it must not be served: its entry demands what Keelson cannot do. Its data stays. */
  readonly withheld?: string;
  /** It is withheld, and has no copy that must stay. */
  readonly disposable?: boolean;
}

export function runsOnPgro({ source }: Pick<DeclaredReplica, 'source'>): boolean {
  return 'kopiaSecret' in source || 'canopy' in source;
}

export function isFromWorklist({ namespaceLabels }: DeclaredReplica): boolean {
  return namespaceLabels !== undefined;
}

/** A drill serves nobody, and its entry may leave as soon as it is verified. */
export function needsEntry(replica: DeclaredReplica): true | undefined {
  return (isFromWorklist(replica) && !replica.ephemeral) || undefined;
}

/** Goes by the settings, so that a worklist that is empty for now uninstalls nothing. */
export function restoresReplicas({ replicas, worklist }: Environment): boolean {
  const ours = Object.values(replicas).some((replica) => !runsOnPgro(replica));
  const read = ['archive', 'databases'].some((kind) => valueAt(worklist, ['source', kind]));
  return ours || read;
}

export function serviceAnnotationsOf({ serviceAnnotations, hostName }: DeclaredReplica): Labels {
  const entries = Object.entries(serviceAnnotations);
  return Object.fromEntries(
    entries.map(([key, text]) => [key, text.replaceAll('{name}', hostName)]),
  );
}

/** A version 8 UUID, the kind whose bits are the maker's own. */
function uuidOf(...words: string[]): string {
  const hex = createHash('sha256').update(words.join('/')).digest('hex');
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}

/** The built-in maximum is no reason to refuse a source that is larger. */
function roomForSource({ databases }: Environment, { source }: Replica, intent: Intent): string {
  const { storageMaximum } = intent;
  const size = 'database' in source ? databases[source.database]?.storage.size : undefined;
  const needed = Math.ceil((2 * (quantity(size) ?? 0)) / 2 ** 30);
  const isTooSmall =
    storageMaximum === STORAGE_MAXIMUM && needed * 2 ** 30 > (quantity(storageMaximum) ?? 0);
  return isTooSmall ? `${needed}Gi` : storageMaximum;
}

/** Nothing if its intent is unknown. */
export function declaredReplica(
  environment: Environment,
  name: string,
  settings: Replica,
  path: string,
  report: (problem: Problem) => void,
): DeclaredReplica[] {
  const intents = intentsOf(environment);
  const base = intents.get(settings.intent);
  if (!base) {
    const known = `use one of ${list([...intents.keys()])}, or add it to "intents"`;
    const message = `${show(settings.intent)} is not an intent; ${known}`;
    report({ path: `${path}.intent`, message });
    return [];
  }
  const intent = adjusted(base, settings);
  const server = 'database' in settings.source ? settings.source.database : name;
  const reportAs = settings.reportAs ?? {
    replicaId: uuidOf(environment.name, 'replica', name),
    serverId: uuidOf(environment.name, 'server', server),
    group: uuidOf(environment.name),
    type: 'postgres',
  };
  const protect = settings.protect ?? intent.persistentSchemas.length > 0;
  const storageMaximum = settings.storageMaximum ?? roomForSource(environment, settings, intent);
  return [
    {
      ...settings,
      ...intent,
      storageMaximum,
      key: name,
      name,
      hostName: name,
      path,
      reportAs,
      protect,
    },
  ];
}

export function declaredInFile(
  environment: Environment,
  report: (problem: Problem) => void,
): DeclaredReplica[] {
  return Object.entries(environment.replicas)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, settings]) =>
      declaredReplica(environment, name, settings, `replicas.${name}`, report),
    );
}

/** The database in the file whose backups it proves. */
export function drilledDatabase({ ephemeral, source }: DeclaredReplica): string | undefined {
  return ephemeral && 'database' in source ? source.database : undefined;
}
