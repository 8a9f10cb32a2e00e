import { Testing } from 'cdk8s';
import type { JSONSchema } from 'json-schema-to-typescript';
import * as path from 'node:path';
import { type BundleReference, bundlesIn } from '../../constructs/base/upstream-bundle';
import { PLUGIN_VERSION } from '../../constructs/operators/barman-cloud-plugin';
import { CERT_MANAGER_VERSION } from '../../constructs/operators/cert-manager';
import { CloudNativePgOperator } from '../../constructs/operators/cloudnative-pg-operator';
import { EtcdOperator } from '../../constructs/operators/etcd-operator';
import { bundleObjects } from '../../project/files/upstream-files';

export const GENERATED = path.join(__dirname, '..', '..', 'upstream', 'generated');

interface Definition {
  readonly names: { readonly kind: string };
  readonly group: string;
  readonly versions: readonly {
    readonly name: string;
    readonly schema: { readonly openAPIV3Schema: JSONSchema };
  }[];
}

function defaultBundles(): BundleReference[] {
  const chart = Testing.chart();
  new CloudNativePgOperator(chart, 'Operator');
  new EtcdOperator(chart, 'Etcd');
  // The install files of these two are release assets, so their CRDs are read from Git.
  const inGit = (repository: string, version: string, file: string): BundleReference => ({
    url: `https://raw.githubusercontent.com/${repository}/v${version}/${file}`,
    mirrorPath: `${path.basename(repository)}/${version}/${path.basename(file)}`,
    patches: [],
  });
  return [
    ...bundlesIn(chart),
    inGit(
      'cloudnative-pg/plugin-barman-cloud',
      PLUGIN_VERSION,
      'config/crd/bases/barmancloud.cnpg.io_objectstores.yaml',
    ),
    ...['certificates', 'issuers'].map((kind) =>
      inGit(
        'cert-manager/cert-manager',
        CERT_MANAGER_VERSION,
        `deploy/crds/cert-manager.io_${kind}.yaml`,
      ),
    ),
  ];
}

/** By `apiVersion kind`. It downloads the files that `KEELSON_MIRROR` does not provide. */
export async function defaultSchemas(): Promise<Map<string, JSONSchema>> {
  const { KEELSON_MIRROR: mirror } = process.env;
  const source = {
    lockFile: path.join(GENERATED, 'upstream.lock'),
    cache: path.join(__dirname, '..', '..', '.keelson'),
    mirror: mirror && path.resolve(mirror),
  };
  const schemas = new Map<string, JSONSchema>();
  for (const bundle of defaultBundles()) {
    for (const { kind, spec } of await bundleObjects(source, { ...bundle, patches: [] })) {
      if (kind !== 'CustomResourceDefinition') continue;
      const { group, names, versions } = spec as Definition;
      for (const { name, schema } of versions)
        schemas.set(`${group}/${name} ${names.kind}`, schema.openAPIV3Schema);
    }
  }
  return schemas;
}
