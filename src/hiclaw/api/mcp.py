from fastapi import APIRouter

router = APIRouter(tags=["mcp"])
gateway_router = APIRouter(tags=["gateway"])
