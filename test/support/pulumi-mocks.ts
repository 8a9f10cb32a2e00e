import * as pulumi from '@pulumi/pulumi';
import { MockMonitor } from '@pulumi/pulumi/runtime/mocks';
import type { BundleReference, Manifest, Rendering } from 'keelson';
import { deploy, type Deployment, type Surroundings } from '../../stacks/pulumi/deploy';

export interface Registered {
  /**
   * `Kind name` for an object or a step, such as `Cluster shop/orders` or `Ready database-orders`.
   */
  readonly label: string;
  readonly type: string;
  readonly name: string;
  readonly inputs: any;
  readonly protect: boolean;
  readonly retainOnDelete: boolean;
  readonly ignoreChanges: readonly string[];
  /** Labels, as `dependsOn` is too. */
  readonly provider?: string;
  readonly dependsOn: readonly string[];
}

export interface MockedStack {
  readonly outputs: Deployment;
  readonly resources: readonly Registered[];
  get(label: string): Registered;
  /** All that a resource waits for, directly or not. */
  before(label: string): string[];
}

/** Stands in for an upstream file: a CRD and a Deployment, named after its project. */
export function fakeBundle({ mirrorPath }: BundleReference): Manifest[] {
  const [name = ''] = mirrorPath.split('/');
  return [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, namespace: 'upstream' } },
    { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name } },
  ];
}

const label = (type: string, name: string) => `${type.split(':').at(-1)} ${name}`;

function labelOfUrn(urn: string): string {
  const [, , type = '', name = ''] = urn.split('::');
  return label(type, name);
}

/** Runs `deploy` under Pulumi's mocks. `resources` is filled even when that throws. */
export async function deployWithMocks(
  rendering: Rendering,
  surroundings: Partial<Surroundings> = {},
  resources: Registered[] = [],
): Promise<MockedStack> {
  // The mocks are told no resource options, so those are read from the request itself.
  const { registerResource } = MockMonitor.prototype;
  const spy = jest.spyOn(MockMonitor.prototype, 'registerResource');
  spy.mockImplementation(function (this: MockMonitor, request: any, callback) {
    const [type, name, provider] = [request.getType(), request.getName(), request.getProvider()];
    if (request.getCustom()) {
      resources.push({
        label: label(type, name),
        type,
        name,
        inputs: request.getObject().toJavaScript(),
        protect: request.getProtect(),
        retainOnDelete: request.getRetainondelete(),
        ignoreChanges: request.getIgnorechangesList(),
        provider: provider ? labelOfUrn(provider) : undefined,
        dependsOn: request.getDependenciesList().map(labelOfUrn),
      });
    }
    return registerResource.call(this, request, callback);
  });
  const warnings = jest.spyOn(console, 'warn').mockImplementation(() => {});
  await pulumi.runtime.setMocks(
    { newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) },
    'keelson',
    rendering.environment.name,
  );

  const get = (wanted: string): Registered => {
    const found = resources.find((resource) => resource.label === wanted);
    if (!found) throw new Error(`no ${wanted} among ${resources.map((r) => r.label).join(', ')}`);
    return found;
  };
  const before = (wanted: string): string[] => {
    const seen = new Set(get(wanted).dependsOn);
    for (const other of seen) get(other).dependsOn.forEach((next) => seen.add(next));
    return [...seen];
  };
  try {
    const readBundle = async (bundle: BundleReference) => fakeBundle(bundle);
    const pendingChanges = async () => ({ notices: [], kept: [] });
    const outputs = await deploy(rendering, { readBundle, pendingChanges, ...surroundings });
    return { outputs, resources, get, before };
  } finally {
    await pulumi.runtime.waitForRPCs();
    spy.mockRestore();
    warnings.mockRestore();
  }
}
