import { chmod, rm } from 'node:fs/promises';
import path from 'node:path';
import { build } from 'esbuild';

/** The client library does not say that its generated API classes, all unused here, can be left out. */
const dropGeneratedClient = {
  name: 'drop-generated-client',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\.?\/.*\.js$/ }, ({ path: file, resolveDir }) => {
      const found = path.join(resolveDir, file);
      const generated = found.includes(path.join('client-node', 'dist', 'gen', path.sep));
      return generated ? { path: found, sideEffects: false } : undefined;
    });
  },
};

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: { fairlead: 'src/cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  // A process loads only the chunks of its own command and providers.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  plugins: [dropGeneratedClient],
  // node-fetch loads this, with its Unicode tables, only for a Node.js that has no URL class.
  alias: { 'whatwg-url': 'node:url' },
  minifyWhitespace: true,
  minifySyntax: true,
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
await chmod('dist/fairlead.js', 0o755);
