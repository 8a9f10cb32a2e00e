// Rendering takes plain data, so the Outputs in an environment's settings are awaited first.
import * as pulumi from '@pulumi/pulumi';
import type {
  DatabaseSettings,
  EnvironmentFile,
  StoreSettings,
} from '../../charts/environment/define-environment';
import { isFields } from '../../core/merge';
import { formatPath, type Path, textAt, valueAt, withValueAt } from '../../core/path';
import { EnvironmentError, type Problem } from '../../core/problem';

const STORE_KEYS = [
  ...['bucket', 'endpoint', 'region', 'account', 'container'],
  ...['credentialsSecret', 'readOnlySecret'],
  ...['iamRole', 'readOnlyRole', 'clientId', 'readOnlyClientId'],
] as const;
const TARGET_KEYS = ['context', 'cluster', 'region', 'storageClass'] as const;

type InputKey = (typeof STORE_KEYS | typeof TARGET_KEYS)[number] | 'image' | 'commandImage';
type Later = pulumi.Output<string> | Promise<string>;

type WithInputs<T> = T extends (...args: never[]) => unknown
  ? T
  : T extends object
    ? {
        [Key in keyof T]: Key extends InputKey
          ? T[Key] | Later
          : Key extends 'env'
            ? Record<string, NonNullable<T[Key]>[keyof NonNullable<T[Key]>] | Later>
            : WithInputs<T[Key]>;
      }
    : T;

/** What an environment file exports, with Outputs where a value may come from another resource. */
export type EnvironmentSettings<
  Stores extends string = string,
  Databases extends string = string,
> = WithInputs<
  Omit<EnvironmentFile<NoInfer<Stores>, NoInfer<Databases>>, 'stores' | 'databases'>
> & {
  stores?: Record<Stores, WithInputs<StoreSettings>>;
  databases?: Record<Databases, WithInputs<DatabaseSettings<NoInfer<Stores>, NoInfer<Databases>>>>;
};

/** No object is named after any of these, so a preview has every resource while they are unknown. */
const ACCEPTED = [
  ...STORE_KEYS.flatMap((key) => [`stores.*.${key}`, `etcdStrategies.*.s3.${key}`]),
  ...TARGET_KEYS.map((key) => `target.${key}`),
  ...['commandImage', '*.image', '*.*.image', 'databases.*.poolers.*.image', 'apps.*.env.*'],
];

const UNKNOWN = 'notyetknown';

/** Passes the checks of the setting that it stands in for. */
function placeholder(settings: unknown, path: Path, index: number): string {
  const word = `${UNKNOWN}${index}`;
  const key = String(path.at(-1));
  if (key === 'endpoint') return `https://${word}.invalid`;
  if (key === 'region') return `aa-${word}-1`;
  if (key.endsWith('Role')) return `arn:${word}`;
  if (!/^(command)?image$/i.test(key)) return word;
  return `${word}.invalid/image:${textAt(settings, [...path.slice(0, -1), 'postgres']) ?? 1}`;
}

/** Makes unknown each text that holds a placeholder. */
export function withUnknowns<T>(value: T): T {
  if (typeof value === 'string')
    return (value.includes(UNKNOWN) ? pulumi.runtime.unknownValue : value) as T;
  if (Array.isArray(value)) return value.map(withUnknowns) as T;
  if (!isFields(value) || pulumi.Output.isInstance(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, withUnknowns(item)]),
  ) as T;
}

const isLater = (value: unknown): value is Later =>
  pulumi.Output.isInstance(value) || value instanceof Promise;

function inputsAt(value: unknown, [key, ...rest]: readonly string[], at: Path = []): Path[] {
  if (key === undefined) return isLater(value) ? [at] : [];
  if (!isFields(value) || isLater(value)) return [];
  const keys = key === '*' ? Object.keys(value) : [key];
  return keys.flatMap((one) => inputsAt(value[one], rest, [...at, one]));
}

/** The SDK has no public way to learn that a value is unknown: `apply` is then never called. */
export async function awaited<T>(output: pulumi.Output<T>): Promise<{ value: T } | undefined> {
  const inner = output as unknown as { isKnown: Promise<boolean>; promise(): Promise<T> };
  return (await inner.isKnown) ? { value: await inner.promise() } : undefined;
}

export interface ResolvedInputs {
  /** Plain data. In a preview, it has a placeholder for each value that is unknown. */
  readonly settings: unknown;
  /** The paths of the Outputs, and of those among them that are unknown. */
  readonly given: readonly string[];
  readonly unknown: readonly string[];
  /** The resources that the Outputs come from. */
  readonly resources: readonly pulumi.Resource[];
}

const IS_SECRET =
  'is a secret Output, but settings reach objects, logs and Git in the clear; ' +
  'put the value in a Secret and name that, or use pulumi.unsecret() if it is no secret';

export async function resolveInputs(written: unknown, source: string): Promise<ResolvedInputs> {
  const paths = ACCEPTED.flatMap((pattern) => inputsAt(written, pattern.split('.')));
  const [unknown, resources, problems]: [string[], pulumi.Resource[], Problem[]] = [[], [], []];
  let settings = written;
  for (const [index, keys] of paths.entries()) {
    const path = formatPath(keys);
    const output = pulumi.output(valueAt(written, keys) as Later);
    if (await pulumi.isSecret(output)) problems.push({ path, message: IS_SECRET });
    resources.push(...(await pulumi.getAllResources(output)));
    const known = await awaited(output);
    if (!known) unknown.push(path);
    settings = withValueAt(settings, keys, known ? known.value : placeholder(written, keys, index));
  }
  if (problems.length > 0) throw new EnvironmentError(problems, source);
  return { settings, given: paths.map(formatPath), unknown, resources: [...new Set(resources)] };
}
