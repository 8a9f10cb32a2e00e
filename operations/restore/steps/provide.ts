import { waveOf } from '../../../charts/waves';
import { provideSecrets } from '../../secrets/secrets';
import { createMissing } from '../manifests';
import type { Step } from '../run';

/** Under GitOps, admission may have held back the whole unit, and with it the store and account. */
export const provide: Step = {
  name: 'provide',
  says: "creating whichever of the database's Secrets and supporting objects are missing",
  async act(run) {
    const { objects, secrets } = run.restore.plan;
    const supporting = objects.filter((object) => waveOf(object) === 'settings');
    await createMissing(run, run.record.mode === 'table' ? [] : supporting);
    await provideSecrets(run.session, secrets);
  },
};
