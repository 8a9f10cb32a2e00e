import type { Exec, KubeConfig } from '@kubernetes/client-node';

export interface Client {
  readonly KubeConfig: typeof KubeConfig;
  readonly Exec: typeof Exec;
}

/** The whole client takes half a second to load, so scripts/bundle.js puts only these in its place. */
export function loadClient(): Promise<Client> {
  return import('@kubernetes/client-node');
}
