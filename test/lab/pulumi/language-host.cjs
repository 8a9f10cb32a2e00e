// Stands in for Pulumi's Node language host. It runs programs; it does not install dependencies
// or list the plugins they need, which the engine finds on PATH when a resource asks for one.
const { spawn } = require('node:child_process');
const { createRequire } = require('node:module');

// With this code the SDK says that it has already shown the user what went wrong.
const ALREADY_REPORTED = 32;

const sdk = createRequire(require.resolve('@pulumi/pulumi', { paths: [process.cwd()] }));
const grpc = sdk('@grpc/grpc-js');
const { Empty } = sdk('google-protobuf/google/protobuf/empty_pb');
const { LanguageRuntimeService } = sdk('./proto/language_grpc_pb');
const messages = sdk('./proto/language_pb');
const { PluginInfo } = sdk('./proto/plugin_pb');

const programs = new Set();
let engineAddress = process.argv.at(-1);

function programArguments(request) {
  const info = request.getInfo();
  const flags = {
    monitor: request.getMonitorAddress(),
    engine: engineAddress,
    organization: request.getOrganization(),
    project: request.getProject(),
    'root-directory': info.getRootDirectory(),
    stack: request.getStack(),
    pwd: info.getProgramDirectory(),
    parallel: String(request.getParallel()),
  };
  return [
    require.resolve('@pulumi/pulumi/cmd/run', { paths: [info.getProgramDirectory()] }),
    ...Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}`, value] : [])),
    ...(request.getDryrun() ? ['--dry-run'] : []),
    info.getEntryPoint(),
    ...request.getArgsList(),
  ];
}

function programEnvironment(request, options) {
  const config = request.getConfigMap().toArray();
  return {
    ...process.env,
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(config)),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
    ...(options.typescript !== false && { PULUMI_NODEJS_TYPESCRIPT: 'true' }),
    ...(options.tsconfig && { PULUMI_NODEJS_TSCONFIG_PATH: options.tsconfig }),
  };
}

function run(call, respond) {
  const options = call.request.getInfo().getOptions()?.toJavaScript() ?? {};
  const nodeArguments = options.nodeargs?.match(/\S+/g) ?? [];
  const program = spawn(process.execPath, [...nodeArguments, ...programArguments(call.request)], {
    env: programEnvironment(call.request, options),
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  programs.add(program);
  call.on('cancelled', () => program.kill('SIGINT'));
  program.on('error', respond);
  program.on('exit', (code, signal) => {
    programs.delete(program);
    const response = new messages.RunResponse();
    if (code === ALREADY_REPORTED) response.setBail(true);
    else if (signal) response.setError(`Program was ended by ${signal}`);
    else if (code) response.setError(`Program exited with non-zero exit code: ${code}`);
    respond(null, response);
  });
}

function handshake({ request }, respond) {
  engineAddress = request.getEngineAddress();
  respond(null, new messages.LanguageHandshakeResponse());
}

function cancel(_call, respond) {
  for (const program of programs) program.kill('SIGINT');
  respond(null, new Empty());
}

const answerEmpty = (Message) => (_call, respond) => respond(null, new Message());

// An engine that was killed cannot stop its plugins.
const engine = process.ppid;
setInterval(() => {
  if (process.ppid === engine) return;
  for (const program of programs) program.kill('SIGKILL');
  process.exit(1);
}, 1000).unref();

const server = new grpc.Server({ 'grpc.max_receive_message_length': -1 });
server.addService(LanguageRuntimeService, {
  handshake,
  run,
  cancel,
  getPluginInfo: answerEmpty(PluginInfo),
  getRequiredPackages: answerEmpty(messages.GetRequiredPackagesResponse),
  getProgramDependencies: answerEmpty(messages.GetProgramDependenciesResponse),
  about: answerEmpty(messages.AboutResponse),
});
server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  // The engine reads the port from the first line, which console.log might colour.
  process.stdout.write(`${port}\n`);
});
