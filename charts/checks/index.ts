import type { Problem } from '../problem';
import type { Rendering } from '../rendering';
import type { Environment } from '../schema/environment';
import { checkAdoptedClusters, checkAdoptions } from './adopted';
import { checkApps } from './apps';
import { checkArchives, checkCopies } from './archives';
import { checkFirstLoads } from './bootstrap';
import { checkClusters } from './cluster';
import { checkCollisions } from './collisions';
import { checkDatabaseNames } from './database-names';
import { checkEtcd } from './etcd';
import { checkEtcdClusters } from './etcd-cluster';
import { checkDatabases, checkPoolers, checkSchedules } from './followers';
import { checkGitops } from './gitops';
import { checkHistories } from './history';
import { checkImages } from './images';
import { checkLogins } from './logins';
import { checkObjects } from './objects';
import { checkOperator, checkVersions } from './platform';
import { checkRecoveryKey } from './recovery-key';
import { withSoundShapes } from './rendered';
import { checkReplicas } from './replicas';
import { checkReservedTags } from './reserved';
import { checkStaticVolumes } from './static-volumes';
import { checkCredentials, checkObjectStores } from './stores';
import { checkDurability } from './synchronous';
import { checkReplicaSources } from './templates';

/** Run before rendering. An entry that fails one is not rendered, so list here only what must. */
export const SETTING_CHECKS: readonly ((environment: Environment) => Problem[])[] = [
  checkHistories,
  checkAdoptions,
  checkApps,
];

/** Run on the result, so they see overrides too. */
export const RENDERING_CHECKS: readonly ((rendering: Rendering) => Problem[])[] = [
  checkOperator,
  checkCredentials,
  checkRecoveryKey,
  checkVersions,
  checkFirstLoads,
  checkLogins,
  checkReservedTags,
  checkImages,
  checkObjects,
  checkClusters,
  checkAdoptedClusters,
  checkDurability,
  checkPoolers,
  checkDatabases,
  checkSchedules,
  checkObjectStores,
  checkArchives,
  checkCopies,
  checkReplicas,
  checkReplicaSources,
  checkEtcd,
  checkEtcdClusters,
  checkCollisions,
  checkGitops,
  (rendering) => checkStaticVolumes(withSoundShapes(rendering)),
  (rendering) => checkDatabaseNames(withSoundShapes(rendering)),
];
