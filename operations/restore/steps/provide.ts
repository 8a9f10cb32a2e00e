import { waveOf } from '../../../charts/waves';
import { provideSecrets } from '../../secrets/secrets';
import type { JournalledRun, JournalledStep } from '../journalled-run';
import { createMissing } from '../manifests';

/** Under GitOps, admission may have held back the whole unit, and with it the store and account. */
export const provide: JournalledStep<JournalledRun> = {
  name: 'provide',
  says: 'creating whichever of its Secrets and supporting objects are missing',
  async act(run) {
    const { objects, secrets } = run.database;
    const supporting = objects.filter((object) => waveOf(object) === 'settings');
    await createMissing(run, run.record.mode === 'table' ? [] : supporting);
    await provideSecrets(run.session, secrets);
  },
};
