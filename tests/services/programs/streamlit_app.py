import streamlit as st
from newsroom import crew, tell

asked = st.session_state.setdefault("asked", [])
key = st.sidebar.text_input("Press pass", type="password")
with st.form("pitch"):
    topic = st.text_input("Topic")
    is_sent = st.form_submit_button("Write")
if not is_sent:
    st.stop()
asked.append(topic)
tell("/orders", topic)
st.success(crew().kickoff(inputs={"topic": " and ".join(asked)}).raw)
