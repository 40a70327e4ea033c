import { defineConfig } from "vite";

export default defineConfig({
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
