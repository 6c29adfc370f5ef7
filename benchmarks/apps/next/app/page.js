import { Suspense } from "react";
import Stock from "./stock";

export const dynamic = "force-dynamic";

async function Reviews() {
  await new Promise((resolve) => setTimeout(resolve, 300));
  return <p>Reviewed by 214 brewers</p>;
}

export default function Page() {
  return (
    <main>
      <h1>Copper kettle</h1>
      <p>{"Beaten from one sheet, tinned inside, and made to outlast its owner. ".repeat(12)}</p>
      <Suspense fallback={<p>Reviews on their way</p>}><Reviews /></Suspense>
      <Stock />
    </main>
  );
}
