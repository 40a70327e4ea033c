import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { takeSecret } from "./api/client";
import { App } from "./shell/App";
import "./styles/theme.css";
import "./styles/shell.css";
import "./styles/components.css";
import "./styles/screens.css";

takeSecret();
addEventListener("hashchange", takeSecret);

// Every query is polled, which is its retry. Loopback works while the browser is offline.
const client = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <QueryClientProvider client={client}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
