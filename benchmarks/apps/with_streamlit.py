import time

import streamlit as st

st.title("Cellar")
with st.spinner("Counting"):
    time.sleep(0.8)
st.metric("Kilos in stock", 4172)
st.table({"Tea": ["Sencha", "Assam"], "Price": [41, 28]})
name, file = st.text_input("Buyer"), st.file_uploader("Order sheet")
if st.button("Place order"):
    st.write(f"Ordered for {name} from {file.name if file else 'nothing'}")
st.download_button("Price list", "tea,price\nSencha,41\n", "prices.csv")
