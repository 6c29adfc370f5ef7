"use client";
import { useEffect, useState } from "react";

export default function Stock() {
  const [count, setCount] = useState(null);
  useEffect(() => void setTimeout(() => setCount(17), 200), []);
  return <p>{count && `${count} left in stock`}</p>;
}
