import Ajv, { type ValidateFunction } from 'ajv';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { KNOWN_SPEC_FIELDS } from '../../charts/checks/objects';
import { apiGroup, describeObject, type Manifest } from '../../core/manifest';
import { defaultSchemas, GENERATED } from '../../scripts/crds/schemas';
import { countByKind, everyObject } from '../support/all-environments';
import { scratchFolders } from '../support/folders';

/** The API server drops or refuses a field that the schema does not name; JSON Schema allows it. */
function closed(schema: any): any {
  const { properties, items, additionalProperties } = schema;
  const open = schema['x-kubernetes-preserve-unknown-fields'];
  return {
    ...schema,
    ...(items && { items: closed(items) }),
    ...(typeof additionalProperties === 'object' && {
      additionalProperties: closed(additionalProperties),
    }),
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([name, field]) => [name, closed(field)]),
      ),
      additionalProperties: open === true,
    }),
  };
}

let schemas: Map<string, any>;
const validators = new Map<string, ValidateFunction>();
const ajv = new Ajv({
  strict: false,
  allErrors: true,
  validateFormats: false,
  unicodeRegExp: false,
});
const typeOf = ({ apiVersion, kind }: Pick<Manifest, 'apiVersion' | 'kind'>) =>
  `${apiVersion} ${kind}`;
const scratch = scratchFolders();
let objects: Manifest[];

function faultsOf(object: Manifest): string[] {
  const type = typeOf(object);
  const validate = validators.get(type) ?? ajv.compile(closed(schemas.get(type)));
  validators.set(type, validate);
  validate(object);
  return (validate.errors ?? []).map(
    ({ instancePath, message, params }) =>
      `${describeObject(object)} ${instancePath} ${message} ${JSON.stringify(params)}`,
  );
}

beforeAll(async () => {
  schemas = await defaultSchemas();
  const builtIn = /^(|apps|batch|policy|.*\.k8s\.io)$/;
  objects = (await everyObject(100)).filter((object) => !builtIn.test(apiGroup(object)));
});

test('every custom object passes its CRD, with no unknown field', () => {
  const known = objects.filter((object) => schemas.has(typeOf(object)));
  expect(known.flatMap(faultsOf)).toEqual([]);
  expect(Object.keys(countByKind(known))).toEqual(
    expect.arrayContaining([
      'Certificate',
      'Cluster',
      'Database',
      'EtcdCluster',
      'ImageCatalog',
      'Issuer',
      'ObjectStore',
      'Pooler',
      'ScheduledBackup',
    ]),
  );
});

/** The server fills these in, and a tool that compares a list as one value then never sees it in sync. */
function omittedDefaults(schema: any, value: any, at: string, inList = false): string[] {
  if (!schema || typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) {
    const isAtomic = inList || (schema['x-kubernetes-list-type'] ?? 'atomic') === 'atomic';
    return value.flatMap((item) => omittedDefaults(schema.items, item, `${at}[]`, isAtomic));
  }
  const { properties = {}, additionalProperties } = schema;
  const omitted = Object.keys(properties).filter(
    (key) => inList && 'default' in properties[key] && value[key] === undefined,
  );
  return [
    ...omitted.map((key) => `${at}.${key}`),
    ...Object.entries(value).flatMap(([key, item]) =>
      omittedDefaults(properties[key] ?? additionalProperties, item, `${at}.${key}`, inList),
    ),
  ];
}

const omittedIn = (object: Manifest) =>
  omittedDefaults(schemas.get(typeOf(object)), object, object.kind);

test('no object omits a default of its CRD inside an atomic list', () => {
  expect([...new Set(objects.flatMap(omittedIn))]).toEqual([]);
  const cluster: any = structuredClone(objects.find(({ spec }: any) => spec.plugins));
  delete cluster.spec.plugins[0].enabled;
  expect(omittedIn(cluster)).toEqual(['Cluster.spec.plugins[].enabled']);
});

test("only Prometheus's and pgro's kinds go unchecked, since no bundle of ours defines them", () => {
  const unchecked = Object.keys(countByKind(objects.filter((item) => !schemas.has(typeOf(item)))));
  expect(['PodMonitor', 'PostgresPhysicalReplica', 'PrometheusRule']).toEqual(
    expect.arrayContaining(unchecked),
  );
});

test('an unknown field would be noticed, however deep', () => {
  const cluster: any = structuredClone(objects.find(({ kind }) => kind === 'Cluster'));
  cluster.spec.storage.sise = '1Gi';
  expect(faultsOf(cluster)).toEqual([expect.stringContaining('"sise"')]);
});

test.each(KNOWN_SPEC_FIELDS)('overrides know every field of a $type.kind', ({ type, fields }) => {
  const upstream = Object.keys(schemas.get(typeOf(type)).properties.spec.properties);
  expect([...fields].sort()).toEqual(upstream.sort());
});

test('the generated types are those of the CRDs; "npm run types" writes them', () => {
  // The generator formats with Prettier, which Jest cannot load.
  const fresh = path.join(scratch(), 'crds.ts');
  execFileSync('npm', ['run', '--silent', 'types', '--', fresh]);
  expect(fs.readFileSync(fresh, 'utf8')).toBe(
    fs.readFileSync(path.join(GENERATED, 'crds.ts'), 'utf8'),
  );
});
