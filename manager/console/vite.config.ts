import { readdirSync, readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";
import lock from "./package-lock.json";

// The plugin's binary holds the page's libraries and its font, whose notices must go with them.
const licenses: Plugin = {
  name: "licenses",
  generateBundle() {
    const source = Object.entries(lock.packages)
      .filter(([folder, entry]) => folder && !("dev" in entry) && !("devOptional" in entry))
      .flatMap(([folder]) =>
        readdirSync(folder)
          .filter((name) => /^licen[cs]e/i.test(name))
          .map(
            (name) =>
              `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`,
          ),
      )
      .join("\n\n");
    this.emitFile({ type: "asset", fileName: "licenses.txt", source });
  },
};

export default defineConfig({
  plugins: [licenses],
  build: {
    target: "es2022",
    // The content policy allows no data: addresses.
    assetsInlineLimit: 0,
    modulePreload: false,
    // The page comes over loopback.
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    rollupOptions: {
      // Libraries mark modules with "use client", for servers that render.
      onwarn(warning, warn) {
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
    },
  },
});
