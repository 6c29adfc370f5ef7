export default function Layout({ children }) {
  return (
    <html>
      <body>
        <nav><a href="/">Home</a></nav>
        {children}
      </body>
    </html>
  );
}
