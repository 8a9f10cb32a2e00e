// What a value may be. The schema of environment files and the constructors both apply these rules.
import { FIVE_FIELD_FORMS, parseFiveFields, parseSchedule, SCHEDULE_FORMS } from './cron';
import { LABEL_VALUE } from './names';
import { list } from './problem';
import { quantity } from './quantity';

export interface ValueRule {
  /** Nothing for a good value. Else the rest of a sentence that starts with the value. */
  readonly fault: (given: unknown) => string | undefined;
}

export interface RangeRule extends ValueRule {
  readonly least: number;
  readonly most: number;
  readonly allowed: string;
}

export interface PatternRule extends ValueRule {
  readonly pattern: RegExp;
  readonly allowed: string;
}

export interface ChoiceRule<Value> extends ValueRule {
  readonly values: readonly Value[];
}

function rule(
  isGood: (given: unknown) => boolean,
  allowed: string,
  verdict = 'is not allowed',
): ValueRule {
  return { fault: (given) => (isGood(given) ? undefined : `${verdict}; ${allowed}`) };
}

function textRule(
  isGood: (given: string) => unknown,
  allowed: string,
  verdict?: string,
): ValueRule {
  return rule((given) => typeof given === 'string' && Boolean(isGood(given)), allowed, verdict);
}

export function range(least: number, most: number): RangeRule {
  const allowed = `use a whole number from ${least} to ${most}`;
  const isGood = (given: unknown): boolean =>
    typeof given === 'number' && Number.isInteger(given) && given >= least && given <= most;
  return { least, most, allowed, ...rule(isGood, allowed) };
}

function matches(pattern: RegExp, allowed: string): PatternRule {
  return { pattern, allowed, ...textRule((given) => pattern.test(given), allowed) };
}

export function oneOf<const Value>(...values: Value[]): ChoiceRule<Value> {
  const allowed = `use ${values.length > 1 ? 'one of ' : ''}${list(values)}`;
  return { values, ...rule((given) => values.includes(given as Value), allowed) };
}

/** A name that can start a Service's. */
export function shortName(most: number, remark = ''): PatternRule {
  return matches(
    new RegExp(`^[a-z]([-a-z0-9]{0,${most - 2}}[a-z0-9])?$`),
    `use up to ${most} lower-case letters, digits and dashes, starting with a letter${remark}`,
  );
}

export const SIZE_FORM = 'use a size with its unit, such as "20Gi" or "512Mi"';

const asText = (given: unknown): string =>
  typeof given === 'string' || typeof given === 'number' ? String(given) : '';

function sizeFault(given: unknown): string | undefined {
  const text = asText(given);
  const [, amount, prefix] = /^(\d+(?:\.\d+)?) ?(?:([kmgtp])i?b?)?$/i.exec(text) ?? [];
  if (!amount || Number(amount) === 0) return `is not a size; ${SIZE_FORM}`;
  if (!prefix) return `has no unit, so it means bytes; ${SIZE_FORM}`;
  if (!text.endsWith('m') && quantity(text)) return undefined;
  return `is not in Kubernetes' units (Mi, Gi, Ti); write "${amount}${prefix.toUpperCase()}i"`;
}

function cpuFault(given: unknown): string | undefined {
  return /^(\d+m|\d+(\.\d{1,3})?)$/.test(asText(given))
    ? undefined
    : 'is not an amount of CPU; use cores, such as 2, or "250m"';
}

const line = matches(/^[^\0\r\n]+$/, 'use one line of text');

export const fitsIdentifier = (name: string): boolean => Buffer.byteLength(name) < 64;
export const TOO_LONG = 'is too long for PostgreSQL; use at most 63 bytes';

const identifierFault = (given: unknown): string | undefined =>
  line.fault(given) ?? (fitsIdentifier(asText(given)) ? undefined : TOO_LONG);

const BYTE = /^(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)$/;

function isCidr(given: string): boolean {
  const [, address = '', bits] = /^([\da-f:.]+)\/(0|[1-9]\d*)$/i.exec(given) ?? [];
  if (address.includes(':')) return Number(bits) <= 128 && URL.canParse(`http://[${address}]`);
  const bytes = address.split('.');
  return Number(bits) <= 32 && bytes.length === 4 && bytes.every((byte) => BYTE.test(byte));
}

export function isHttpUrl(given: string): boolean {
  const url = URL.parse(given);
  return url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

/** A Flux variable may stand for a whole endpoint, its scheme, its port, or a part of its host or path. */
export function withSampleValues(endpoint: string): string {
  return endpoint
    .replace(/^\$\{\w+\}:\/\//, 'https://')
    .replace(/^(?=\$\{)/, 'https://')
    .replace(/:\$\{\w+\}(?=\/|$)/, ':443')
    .replace(/\$\{[A-Za-z_]\w*\}/g, 'a');
}

const isPgroSchedule = (given: string): unknown =>
  given.trim().split(/\s+/).length === 5 &&
  parseFiveFields(given.replace(/\bH\b(\(\d+-\d+\))?/gi, '1'));

export function tolerationFaults(given: {
  readonly [Key in 'key' | 'operator' | 'value' | 'effect' | 'tolerationSeconds']?: unknown;
}): string[] {
  const { key, operator, value, effect, tolerationSeconds } = given;
  return [
    key === undefined &&
      operator !== 'Exists' &&
      'has no key; give one, or operator: "Exists" to tolerate every taint',
    Boolean(value) &&
      operator === 'Exists' &&
      'has a value, which "Exists" never compares; remove it, or use "Equal"',
    tolerationSeconds !== undefined &&
      effect !== 'NoExecute' &&
      'has tolerationSeconds, which needs effect: "NoExecute"; set that, or remove them',
  ].filter((fault) => fault !== false);
}

export const RULES = {
  flag: rule((given) => typeof given === 'boolean', 'use true or false'),
  string: textRule(() => true, 'use text in quotes'),
  text: matches(/^[^\0]+$/, 'use text that is not empty'),
  line,
  identifier: { fault: identifierFault },
  size: { fault: sizeFault },
  cpu: { fault: cpuFault },
  port: range(1, 65535),
  instances: range(1, 100),
  synchronousReplicas: range(1, 99),
  connectionLimit: range(-1, 1_000_000),
  parallelUploads: range(1, 64),
  concurrentRestores: range(1, 100),
  etcdMembers: range(1, 15),
  appReplicas: range(0, 1000),
  userId: range(1, 2 ** 31 - 1),
  lun: range(0, 255),
  postgresMajor: range(13, 99),
  probeDelay: range(0, 86_400),
  probeSeconds: range(1, 86_400),
  probeFailures: range(1, 100_000),
  tolerationSeconds: range(0, 2 ** 31),
  timeoutMinutes: range(1, 10_080),
  keptSnapshots: range(1, 100_000),
  zeroOrMore: range(0, Number.MAX_SAFE_INTEGER),
  oneOrMore: range(1, Number.MAX_SAFE_INTEGER),
  schedule: textRule(parseSchedule, SCHEDULE_FORMS, 'would never run'),
  cronJobSchedule: textRule(parseFiveFields, FIVE_FIELD_FORMS, "is no CronJob's schedule"),
  pgroSchedule: textRule(
    isPgroSchedule,
    'use five cron fields such as "H 3 * * *"',
    'would never run',
  ),
  cidr: textRule(isCidr, 'use a range such as "10.0.0.0/16"'),
  url: textRule(isHttpUrl, 'use an http or https URL without a password'),
  endpoint: textRule(
    (given) => isHttpUrl(withSampleValues(given)),
    'use a URL without credentials, such as "https://s3.example.org"',
  ),
  destinationPath: matches(/^(s3|gs|https?):\/\/\S+$/, 'use a URL such as "s3://backups/orders"'),
  bucket: matches(
    /^([-a-z0-9._]|\$\{\w+\})+$/,
    'use the bare name in lower case, with no scheme or slash',
  ),
  serverName: matches(/^\w[-\w.]*$/, 'use the name of the folder that holds "base" and "wals"'),
  image: matches(/^[^\s/]\S*$/, 'use an image such as "registry.example.org/api:1.4.2"'),
  imagePart: matches(/^\S+$/, 'use text without spaces'),
  release: matches(
    /^\d+\.\d+\.\d+(-[a-zA-Z\d]+(\.[a-zA-Z\d]+)*)?$/,
    'use a full version, such as "1.30.2"',
  ),
  etcdVersion: matches(/^3\.\d+\.\d+$/, 'use a full version in quotes, such as "3.6.17"'),
  compaction: matches(
    /^(\d+(\.\d+)?(ms|s|m|h))+$|^\d+$/,
    'use a duration such as "30m", or a number of revisions in quotes',
  ),
  lsn: matches(/^[0-9A-F]{1,8}\/[0-9A-F]{1,8}$/i, 'use an LSN such as "0/3000060"'),
  iqn: matches(/^(iqn|eui|naa)\.\S+$/, 'use a name such as "iqn.2000-01.org.example:pg"'),
  absolutePath: matches(/^\/.+/, 'use an absolute path'),
  httpPath: matches(/^\/\S*$/, 'use a path such as "/healthz"'),
  labelKey: matches(
    /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/,
    'use a key such as "tier" or "example.org/tier"',
  ),
  labelValue: matches(
    LABEL_VALUE,
    'use up to 63 letters, digits, dashes, dots and underscores, in quotes',
  ),
  alertLabel: matches(/^[A-Za-z_]\w*$/, 'use a Prometheus label name, such as "team"'),
  variableName: matches(/^[A-Za-z_][\w.-]*$/, 'use a name such as "LOG_LEVEL"'),
  parameterName: matches(
    /^[A-Za-z_][\w.]*$/,
    'use the name of a parameter, such as "max_connections"',
  ),
  keyName: matches(/^(?!\.\.|\.$)[-\w.]+$/, 'use the name of a key of the Secret'),
  configKey: matches(/^[\w:.-]+$/, 'use a key of the Pulumi secret config'),
  retention: matches(/^[1-9]\d*[dwm]$/, 'use days, weeks or months, such as "30d", "8w" or "6m"'),
  namespace: matches(
    /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
    'use a namespace name: up to 63 lower-case letters, digits and dashes',
  ),
  objectName: matches(
    /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
    'use a Kubernetes name: lower-case letters, digits, dashes and dots',
  ),
};

export const CHOICES = {
  pullPolicy: oneOf('Always', 'IfNotPresent', 'Never'),
  tolerationOperator: oneOf('Exists', 'Equal'),
  taintEffect: oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
  spread: oneOf('preferred', 'required', 'none'),
  issuerKind: oneOf('Issuer', 'ClusterIssuer'),
  pluginCertificates: oneOf('cert-manager', 'self-signed'),
  catalogKind: oneOf('ImageCatalog', 'ClusterImageCatalog'),
  ensure: oneOf('present', 'absent'),
  poolerType: oneOf('rw', 'ro', 'r'),
  poolMode: oneOf('session', 'transaction'),
  serviceTarget: oneOf('primary', 'replicas', 'any'),
  serviceType: oneOf('ClusterIP', 'NodePort', 'LoadBalancer'),
  synchronousMethod: oneOf('any', 'first'),
  dataDurability: oneOf('required', 'preferred'),
  updateStrategy: oneOf('unsupervised', 'supervised'),
  updateMethod: oneOf('switchover', 'restart'),
  logLevel: oneOf('error', 'warning', 'info', 'debug', 'trace'),
  sslMode: oneOf('disable', 'prefer', 'require', 'verify-ca', 'verify-full'),
  localeProvider: oneOf('libc', 'icu', 'builtin'),
  walSegmentSize: oneOf(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024),
  importType: oneOf('microservice', 'monolith'),
  backupTarget: oneOf('primary', 'prefer-standby'),
  encryption: oneOf('AES256', 'aws:kms'),
  walCompression: oneOf('none', 'gzip', 'bzip2', 'lz4', 'snappy', 'xz', 'zstd'),
  dataCompression: oneOf('none', 'gzip', 'bzip2', 'lz4', 'snappy'),
  compactionMode: oneOf('periodic', 'revision'),
};
