import { type Chart, Testing } from 'cdk8s';

/** The objects that `fill` adds to a plain cdk8s chart, as cdk8s itself synthesises them. */
export function synthesized(fill: (chart: Chart) => unknown): any[] {
  const chart = Testing.chart();
  fill(chart);
  return Testing.synth(chart);
}

export function only(objects: readonly any[], kind: string, name?: string): any {
  const found = objects.filter(
    (object) => object.kind === kind && (name === undefined || object.metadata.name === name),
  );
  if (found.length !== 1) throw new Error(`expected one ${kind} ${name ?? ''}: ${found.length}`);
  return found[0];
}

export function identities(objects: readonly any[]): string[] {
  return objects.map(({ kind, metadata: { namespace, name } }) =>
    namespace ? `${kind} ${namespace}/${name}` : `${kind} ${name}`,
  );
}

export const podOf = (objects: readonly any[]): any =>
  only(objects, 'Deployment').spec.template.spec;

/** What the kubelet makes of a container's argument or variable. */
export function expanded(text: string, variables: Record<string, string> = {}): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name) =>
    whole === '$$' ? '$' : Object.hasOwn(variables, name) ? variables[name]! : whole,
  );
}

export function expectRestricted(pod: any): void {
  expect(pod.securityContext).toMatchObject({
    runAsNonRoot: true,
    seccompProfile: { type: 'RuntimeDefault' },
  });
  expect(pod.securityContext.runAsUser).toBeGreaterThan(0);
  expect([pod.hostNetwork, pod.hostPID, pod.hostIPC].filter(Boolean)).toEqual([]);
  for (const { name, ...source } of pod.volumes ?? []) {
    expect(['emptyDir', 'secret', 'persistentVolumeClaim']).toContain(Object.keys(source).join());
  }
  for (const container of [...(pod.initContainers ?? []), ...pod.containers]) {
    expect(container.securityContext).toEqual({
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      readOnlyRootFilesystem: expect.any(Boolean),
    });
  }
}
