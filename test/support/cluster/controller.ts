import type { ClusterApi } from '../../../operations/kubernetes/api';
import type { Stored } from './api-server';
import type { FakeCluster } from './fake-cluster';
import type { Caller } from './session';

/** Something that runs in a fake cluster, with the state that it keeps outside the API server. */
export abstract class Controller {
  constructor(protected readonly k8s: FakeCluster) {}

  /** Runs whenever time passes, so between any two calls. */
  tick?(): void;
  /** Runs once a second. */
  reconcile?(): void;
  /** Runs when a session has written. A create has no `before`, and a delete no `after`. */
  onWrite?(before: Stored | undefined, after: Stored | undefined): void;
  /** The parts of a `Session` that it answers. */
  serve?(call: Caller, api: ClusterApi): object;
  /** Copies of the fields that it changes in place. A snapshot shares the others. */
  copies?(): object;
}
