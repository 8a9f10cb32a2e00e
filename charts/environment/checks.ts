import type { Problem } from '../../core/problem';
import { checkApps } from '../apps/checks';
import { checkCollisions } from '../checks/collisions';
import { checkObjects } from '../checks/objects';
import { checkRecoveryKey } from '../checks/recovery-key';
import { withValidShapes } from '../checks/rendered';
import { checkEtcdClusters } from '../etcd/check-cluster';
import { checkEtcd } from '../etcd/check-settings';
import { checkGitops } from '../gitops/checks';
import type { Rendering } from '../plans/rendering';
import { checkImages } from '../platform/check-images';
import { checkOperator, checkVersions } from '../platform/check-operators';
import { checkAdoptedClusters, checkAdoptions } from '../postgres/checks/adopted';
import { checkArchives, checkCopies } from '../postgres/checks/archives';
import { checkFirstLoads } from '../postgres/checks/bootstrap';
import { checkClusters } from '../postgres/checks/cluster';
import { checkDatabaseNames } from '../postgres/checks/database-names';
import { checkDatabases, checkSchedules } from '../postgres/checks/dependents';
import { checkHistories } from '../postgres/checks/history';
import { checkImageContents } from '../postgres/checks/image-contents';
import { checkImageTags } from '../postgres/checks/image-tags';
import { checkLogicalReplication } from '../postgres/checks/logical-replication';
import { checkLogins } from '../postgres/checks/logins';
import { checkPoolers } from '../postgres/checks/poolers';
import { checkSnapshots } from '../postgres/checks/snapshots';
import { checkDurability } from '../postgres/checks/synchronous';
import { checkObjectives } from '../postgres/objectives';
import { checkReplicaSources } from '../replicas/check-sources';
import { checkReplicas } from '../replicas/checks';
import type { Environment } from '../schema/environment';
import { checkDisks } from '../stores/check-disks';
import { checkStaticVolumes } from '../stores/check-static-volumes';
import { checkCredentials, checkObjectStores } from '../stores/checks';
import { checkReservedTags } from '../units/reserved';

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
  checkImageTags,
  checkImageContents,
  checkObjects,
  checkClusters,
  checkAdoptedClusters,
  checkDurability,
  checkObjectives,
  checkPoolers,
  checkDatabases,
  checkSchedules,
  checkSnapshots,
  checkLogicalReplication,
  checkObjectStores,
  checkArchives,
  checkCopies,
  checkReplicas,
  checkReplicaSources,
  checkEtcd,
  checkEtcdClusters,
  checkCollisions,
  checkGitops,
  checkDisks,
  (rendering) => checkStaticVolumes(withValidShapes(rendering)),
  (rendering) => checkDatabaseNames(withValidShapes(rendering)),
];
