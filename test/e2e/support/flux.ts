// Flux's own kustomize-controller as a process, with this file in the place of source-controller.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as http from 'node:http';
import type { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { run, type Running, scratchFolder, succeeding } from '../../support/process';
import { eventually, get, KUBECONFIG, kubectl } from './cluster';

// The lab builds the program, and names the file with its CRD.
const CRD = process.env.KEELSON_E2E_FLUX_CRD;
export const HAS_FLUX = Boolean(CRD);

const SOURCES = 'source.toolkit.fluxcd.io';
const PLURALS = {
  GitRepository: 'gitrepositories',
  OCIRepository: 'ocirepositories',
  Bucket: 'buckets',
};

/** The controller watches every kind of source. With no subresource, a status can be applied. */
const SOURCE_CRDS = Object.entries(PLURALS).map(([kind, plural]) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.${SOURCES}` },
  spec: {
    group: SOURCES,
    scope: 'Namespaced',
    names: { kind, plural },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
      },
    ],
  },
}));

export class Flux {
  private readonly folder = scratchFolder();
  private readonly server = http.createServer((request, response) =>
    response.end(fs.readFileSync(path.join(this.folder, path.basename(request.url!)))),
  );
  private readonly crds: string[] = [];
  private controller?: Running;

  constructor(readonly namespace: string) {}

  async start(): Promise<void> {
    // Not an apply, so that a Flux that is already installed stops the test.
    const create = async (file: string, input?: string) =>
      this.crds.push(await kubectl(['create', '-o', 'name', '-f', file], input));
    await create(CRD!);
    for (const crd of SOURCE_CRDS) await create('-', JSON.stringify(crd));
    await kubectl(['wait', '--for=condition=Established', ...this.crds]);
    await kubectl(['create', 'namespace', this.namespace]);
    await new Promise<void>((resolve) => this.server.listen(0, '127.0.0.1', resolve));
    const flags = [
      '--watch-all-namespaces=false',
      '--metrics-addr=0',
      '--health-addr=0',
      '--concurrent=8',
      '--requeue-dependency=2s',
      '--log-level=error',
    ];
    this.controller = run('kustomize-controller', flags, {
      env: { KUBECONFIG, RUNTIME_NAMESPACE: this.namespace },
      transcript: process.env.KEELSON_E2E_LOG,
    });
  }

  /** Makes a commit of a clone what the GitRepository `name` has fetched. */
  async serve(name: string, clone: string, commit: string): Promise<void> {
    const file = path.join(this.folder, `${commit}.tar.gz`);
    if (!fs.existsSync(file)) {
      await succeeding(run('git', ['-C', clone, 'archive', '-o', file, commit]));
    }
    const { port } = this.server.address() as AddressInfo;
    const artifact = {
      url: `http://127.0.0.1:${port}/${commit}.tar.gz`,
      path: `${commit}.tar.gz`,
      revision: `main@sha1:${commit}`,
      digest: `sha256:${createHash('sha256').update(fs.readFileSync(file)).digest('hex')}`,
      lastUpdateTime: '2026-01-01T00:00:00Z',
    };
    const source = {
      apiVersion: `${SOURCES}/v1`,
      kind: 'GitRepository',
      metadata: { name, namespace: this.namespace },
      status: { artifact },
    };
    await kubectl(['apply', '--server-side', '-f', '-'], JSON.stringify(source));
  }

  kustomization(name: string): Promise<any> {
    return get(this.namespace, 'kustomization', name);
  }

  async applied(name: string, commit: string): Promise<void> {
    await eventually(`${name} is ready at ${commit}`, async () => {
      const { metadata, status } = await this.kustomization(name);
      return (
        status.observedGeneration === metadata.generation &&
        status.lastAppliedRevision.endsWith(commit) &&
        status.conditions.some((it: any) => it.type === 'Ready' && it.status === 'True')
      );
    });
  }

  /** Resolves to what the API server said. */
  refused(name: string, commit: string): Promise<string> {
    return eventually(`${name} is refused at ${commit}`, async () => {
      const [last] = (await this.kustomization(name)).status.history;
      const { conditions } = (await this.kustomization(name)).status;
      const ready = conditions.find((it: any) => it.type === 'Ready');
      const failed = [last.lastReconciledStatus, ready.reason].every(
        (reason) => reason === 'ReconciliationFailed',
      );
      return last.metadata.revision.endsWith(commit) && failed ? ready.message : undefined;
    });
  }

  /** Has it applied once more, and waits for that. */
  async reconcile(name: string): Promise<void> {
    const token = String(Date.now());
    const request = `reconcile.fluxcd.io/requestedAt=${token}`;
    await kubectl([
      '-n',
      this.namespace,
      'annotate',
      '--overwrite',
      'kustomization',
      name,
      request,
    ]);
    await eventually(
      `${name} is applied again`,
      async () => (await this.kustomization(name)).status.lastHandledReconcileAt === token,
    );
  }

  async stop(): Promise<void> {
    this.controller?.child.kill('SIGKILL');
    await this.controller;
    this.server.close().closeAllConnections();
    fs.rmSync(this.folder, { recursive: true, force: true });
    if (this.crds.length === 0) return;
    const left = await kubectl(['-n', this.namespace, 'get', 'kustomizations', '-o', 'name']);
    const patch = ['--type=merge', '-p', '{"metadata":{"finalizers":null}}'];
    if (left) await kubectl(['-n', this.namespace, 'patch', ...left.split('\n'), ...patch]);
    await kubectl(['delete', ...this.crds]);
    await kubectl(['delete', 'namespace', this.namespace, '--ignore-not-found', '--wait=false']);
  }
}
