import * as os from 'node:os';
import { KEELSON_VERSION } from '../core/version';

/** Taken before the first run, so the load is what others cause. */
export function describeMachine(): Record<string, string> {
  const gibibytes = Math.round(os.totalmem() / 2 ** 30);
  return {
    machine: `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${gibibytes} GiB`,
    system: `${os.type()} ${os.release()} ${os.arch()}, load ${os.loadavg()[0]?.toFixed(1)}`,
    versions: `Keelson ${KEELSON_VERSION}, Node ${process.versions.node}`,
  };
}
