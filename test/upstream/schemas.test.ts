import Ajv, { type ValidateFunction } from 'ajv';
import { Testing } from 'cdk8s';
import { bundlesIn, EtcdOperator } from 'keelson';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { KNOWN_SPEC_FIELDS } from '../../charts/checks/objects';
import { apiGroup, describeObject } from '../../core/kinds';
import type { Manifest } from '../../core/manifest';
import { bundleObjects } from '../../project/files/upstream-files';
import { countByKind, everyObject } from '../support/all-environments';
import { scratchFolder } from '../support/process';

const RAW = 'https://raw.githubusercontent.com';
const FILES = [
  {
    url: `${RAW}/cloudnative-pg/cloudnative-pg/v1.30.0/releases/cnpg-1.30.0.yaml`,
    mirrorPath: 'cloudnative-pg/1.30.0/cnpg-1.30.0.yaml',
  },
  {
    url: 'https://github.com/cloudnative-pg/plugin-barman-cloud/releases/download/v0.14.0/manifest.yaml',
    mirrorPath: 'plugin-barman-cloud/0.14.0/manifest.yaml',
  },
  ...['certificates', 'issuers'].map((kind) => ({
    url: `${RAW}/cert-manager/cert-manager/v1.21.1/deploy/crds/cert-manager.io_${kind}.yaml`,
    mirrorPath: `cert-manager/1.21.1/cert-manager.io_${kind}.yaml`,
  })),
  ...bundlesIn(new EtcdOperator(Testing.chart(), 'Etcd')),
];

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

const schemas = new Map<string, any>();
const validators = new Map<string, ValidateFunction>();
const ajv = new Ajv({
  strict: false,
  allErrors: true,
  validateFormats: false,
  unicodeRegExp: false,
});
const typeOf = ({ apiVersion, kind }: Pick<Manifest, 'apiVersion' | 'kind'>) =>
  `${apiVersion} ${kind}`;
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
  const folder = scratchFolder();
  const mirror = process.env.KEELSON_MIRROR && path.resolve(process.env.KEELSON_MIRROR);
  const source = { lockFile: path.join(folder, 'upstream.lock'), cache: folder, mirror };
  for (const file of FILES) {
    for (const { kind, spec } of (await bundleObjects(source, { ...file, patches: [] })) as any[]) {
      for (const version of kind === 'CustomResourceDefinition' ? spec.versions : []) {
        schemas.set(
          `${spec.group}/${version.name} ${spec.names.kind}`,
          version.schema.openAPIV3Schema,
        );
      }
    }
  }
  fs.rmSync(folder, { recursive: true });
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
