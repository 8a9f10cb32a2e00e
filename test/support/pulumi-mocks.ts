import * as pulumi from '@pulumi/pulumi';
import { MockMonitor } from '@pulumi/pulumi/runtime/mocks';
import type { BundleReference, Manifest, Rendering } from 'keelson';
import type { BundleReader } from '../../project/files/upstream-files';
import { Children } from '../../stacks/pulumi/children';
import type { LiveFindings } from '../../stacks/pulumi/live-checks';
import { registerUnits } from '../../stacks/pulumi/register-units';

export interface Registered {
  /**
   * `Kind name` for an object or a step, such as `Cluster shop/orders` or `Ready database-orders`.
   */
  readonly label: string;
  readonly type: string;
  /** Without its environment's prefix, which `wholeName` has. */
  readonly name: string;
  readonly wholeName: string;
  readonly parent: string;
  /** The names that it had with no parent. */
  readonly aliases: readonly string[];
  readonly inputs: any;
  readonly protect: boolean;
  readonly retainOnDelete: boolean;
  readonly deleteBeforeReplace: boolean;
  readonly ignoreChanges: readonly string[];
  /** Labels, as `dependsOn` is too. */
  readonly provider?: string;
  readonly dependsOn: readonly string[];
}

export interface MockedStack {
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

const ownName = (name: string) => name.replace(/^[^:]+:/, '');
const label = (type: string, name: string) => `${type.split(':').at(-1)} ${ownName(name)}`;

function labelOfUrn(urn: string): string {
  const [, , type = '', name = ''] = urn.split('::');
  return label(type, name);
}

function roleOutputs(prefix: string) {
  const name = prefix + '0'.repeat(26);
  return { name, arn: `arn:aws:iam::123456789012:role/${name}` };
}

/** Runs a program under Pulumi's mocks. `resources` is filled even when that throws. */
export async function runWithMocks(
  program: () => unknown,
  { preview = false, resources = [] as Registered[] } = {},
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
        name: ownName(name),
        wholeName: name,
        parent: request.getParent(),
        aliases: request
          .getAliasesList()
          .flatMap((alias) => (alias.getSpec()?.getNoparent() ? alias.getSpec().getName() : [])),
        inputs: request.getObject().toJavaScript(),
        protect: request.getProtect(),
        retainOnDelete: request.getRetainondelete(),
        deleteBeforeReplace: request.getDeletebeforereplace(),
        ignoreChanges: request.getIgnorechangesList(),
        provider: provider ? labelOfUrn(provider) : undefined,
        dependsOn: request.getDependenciesList().map(labelOfUrn),
      });
    }
    return registerResource.call(this, request, callback);
  });
  const warnings = jest.spyOn(console, 'warn').mockImplementation(() => {});
  await pulumi.runtime.setMocks(
    {
      newResource: ({ type, name, inputs }) => ({
        id: preview ? undefined : name,
        state: { ...inputs, ...(type === 'aws:iam/role:Role' && roleOutputs(inputs.namePrefix)) },
      }),
      call: () => ({}),
    },
    'keelson',
    'mocked',
    preview,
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
    await program();
    return { resources, get, before };
  } finally {
    await pulumi.runtime.waitForRPCs();
    spy.mockRestore();
    warnings.mockRestore();
  }
}

interface Surroundings {
  readonly readBundle: BundleReader;
  readonly pendingChanges: () => Promise<LiveFindings>;
}

/** Registers a rendering as `deployStack` does, with stand-ins for the bundles and the cluster. */
export function deployWithMocks(
  rendering: Rendering,
  {
    readBundle = async (bundle) => fakeBundle(bundle),
    pendingChanges = async () => ({ notices: [], kept: [] }),
  }: Partial<Surroundings> = {},
  resources: Registered[] = [],
): Promise<MockedStack> {
  const { environment } = rendering;
  const program = async () => {
    const parent = new pulumi.ComponentResource('keelson:index:Environment', environment.name);
    const inputs = { given: [], unknown: [], resources: [] };
    const children = new Children({ parent, environment, inputs, isWholeStack: true });
    await registerUnits(children, rendering, readBundle, await pendingChanges());
  };
  return runWithMocks(program, { resources });
}
